// Calls to the service. The key lives in this tab's session storage, and only ever in a header.

const KEY = "prunery-key";

/** The full address of one of the service's paths, under whatever prefix a proxy gives it. */
export const address = (path) => new URL(`.${path}`, document.baseURI).href;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(KEY);

/** A successful response. Asks for a key when one is needed, and throws any other problem. */
export async function call(path, { headers = {}, ...options } = {}) {
  for (;;) {
    if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
    const response = await fetch(address(path), { ...options, headers, cache: "no-store" }).catch(() => {
      throw new Error("The service did not answer. Check that it is running, then try again.");
    });
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({ detail: response.statusText }));
    if (response.status === 401) await askForKey(hasKey() ? "That key is not known." : "");
    else if (response.status === 403 && hasKey()) await askForKey(problem.detail);
    else throw new Error(problem.detail);
  }
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await call(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** The same request as `post`, for a POSIX shell. */
export function curl(path, body) {
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quote(address(path))}`,
    ...(hasKey() ? ['-H "Authorization: Bearer $PRUNERY_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${quote(JSON.stringify(body))}`,
  ].join(" \\\n  ");
}

async function askForKey(complaint) {
  const dialog = document.getElementById("key");
  const form = dialog.querySelector("form");
  Object.assign(form.querySelector("[role=alert]"), { textContent: complaint, hidden: !complaint });
  forgetKey();
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  const key = form.elements.key.value.trim();
  if (form.checkValidity()) sessionStorage.setItem(KEY, key);
  form.reset();
}
