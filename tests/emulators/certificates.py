"""A made-up certificate, for a server that takes TLS."""

import ssl
import subprocess


def self_signed(folder, names="IP:127.0.0.1"):
    """Gives the server's context, and the file that a client must trust."""
    certificate = folder / "certificate.pem"
    key = folder / "key.pem"
    options = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext", f"subjectAltName={names}"]
    options += ["-addext", "basicConstraints=CA:FALSE", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", "req", *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate
