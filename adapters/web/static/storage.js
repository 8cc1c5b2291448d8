// Keeps unsent messages and attached files in the browser, where they outlast the tab. localStorage takes no files.

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

const opening = indexedDB.open("clawmini");
opening.onupgradeneeded = () => opening.result.createObjectStore("shelf");
const database = result(opening);

/** False if the browser would not keep it, as when it is out of room. @param {(store: IDBObjectStore) => void} change */
async function write(change) {
  try {
    const transaction = (await database).transaction("shelf", "readwrite");
    change(transaction.objectStore("shelf"));
    transaction.commit();
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = reject;
    });
    return true;
  } catch {
    return false;
  }
}

/** @param {string} name @param {unknown} value */
export const put = (name, value) => write((store) => store.put(value, name));

/** @param {string} name */
export const remove = (name) => write((store) => store.delete(name));

/** The values whose names begin so, in the order of their names. @param {string} prefix */
export async function all(prefix) {
  try {
    const store = (await database).transaction("shelf").objectStore("shelf");
    return await result(store.getAll(IDBKeyRange.bound(prefix, `${prefix}\uffff`)));
  } catch {
    return []; // such a browser has kept nothing
  }
}
