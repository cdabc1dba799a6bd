// Calls to the service. The key lives in this tab's session storage, and only ever in a header.

const KEY = "prunery-key";
let asking = null;

/** A refusal, with its remedies as data. Its status is 0 if no answer came. */
export class Problem extends Error {
  constructor({ cause, status = 0, remedies = [] }) {
    super(cause);
    Object.assign(this, { status, remedies });
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** The full address of one of the service's paths, under whatever prefix a proxy gives it. */
export const address = (path) => new URL(`.${path}`, document.baseURI).href;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(KEY);

function unanswered() {
  throw new Problem({ cause: "The service did not answer. Check that it is running." });
}

/** A successful response. Asks for a key when one is needed, and throws any other problem. */
export async function call(path, { headers = {}, ...options } = {}) {
  for (;;) {
    if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
    const response = await fetch(address(path), { ...options, headers, cache: "no-store" }).catch(unanswered);
    if (response.ok) return response;
    const { status } = response;
    const problem = await response.json().catch(() => ({}));
    const cause = problem.cause ?? `The service answered with status ${status}.`;
    if (status === 401) await (asking ??= askForKey(hasKey() ? "That key is not known." : ""));
    else if (status === 403 && hasKey()) await (asking ??= askForKey(cause));
    else throw new Problem({ ...problem, cause, status });
  }
}

export const text = async (path) => (await call(path)).text().catch(unanswered);

/** Sends JSON, and gives the reply's. */
export async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await call(path, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json().catch(unanswered);
}

/** The same request as a `send` by POST, for a POSIX shell. */
export function curl(path, body) {
  const quote = (words) => `'${words.replaceAll("'", "'\\''")}'`;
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
  asking = null;
}
