"""The first program in a sandbox: `inside.py SOCKET SERVES ADDRESSES COMMAND...`.

A socket stays in the network namespace where it was made. So this makes the gate's listening sockets, hands them to
the hub and becomes the command. No forwarder is left running, unless the agent serves ports.
This runs as a script. It imports `_socket`, since `socket` would double its running time.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

LOOPBACK = "localhost,127.0.0.1,::1"
KEEPER = 3  # the descriptor on which `keeper.py` listens
CONFIG_COPIES = "/run/git-configs"


def listen(host: str, port: int) -> _socket.socket:
    listener = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    listener.bind((host, port))
    listener.listen(1024)
    return listener


def hand_over(receiver: _socket.socket, descriptors: list[int]) -> None:
    numbers = b"".join(one.to_bytes(4, sys.byteorder) for one in descriptors)
    receiver.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)])
    for one in descriptors:
        os.close(one)


def wait_for_keeper() -> None:
    """It gets this mount namespace, and hangs up once it has added its mounts."""
    keeper = _socket.socket(fileno=KEEPER)
    hand_over(keeper, [os.open("/proc/self/ns/mnt", os.O_RDONLY)])
    keeper.recv(1)
    keeper.close()


def supply_sockets(hub: _socket.socket) -> None:
    """Gives the hub a new socket for each byte that it sends, with which it connects to a port in here."""
    os.closerange(0, 3)
    while request := hub.recv(1):
        hand_over(hub, [_socket.socket(request[0]).detach()])


def main(path: str, serves: str, addresses: str, *command: str) -> None:
    wait_for_keeper()
    folder, name = os.path.split(path)
    hub = _socket.socket(_socket.AF_UNIX)
    hub.connect(f"/proc/self/fd/{os.open(folder, os.O_PATH)}/{name}")  # a socket's path has 107 bytes at most
    forwarded = []
    for address in addresses.split():
        host, _, port = address.rpartition(":")
        try:
            forwarded.append(listen(host, int(port)))
        except OSError:
            if host != "::1":  # the machine may have no IPv6
                raise
    proxy = listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    hand_over(hub, [one.detach() for one in (proxy, *forwarded)])
    if serves and not os.fork():
        if not os.fork():  # so that it is no child of the command
            supply_sockets(hub)
        os._exit(0)
    if serves:
        os.wait()
    for variable, value in {"http_proxy": url, "https_proxy": url, "no_proxy": LOOPBACK}.items():
        os.environ[variable] = value
        os.environ[variable.upper()] = value
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
        _signal.signal(number, _signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"The sandbox could not start `{sys.argv[4]}`: {error}")
