import { authorization, signIn } from "./login.js";

const PATIENCE = 40_000; // milliseconds, which is longer than the service waits for a lost replica
const UPLOAD_PATIENCE = 3_000; // more for each MiB

// A Blob is sent as it is, and any other body as JSON. A request that lacks the token goes again once it is given.
export async function request(path, options = {}) {
  for (;;) {
    const credentials = authorization();
    const { status, content } = await exchange(path, credentials, options);
    options.signal?.throwIfAborted();
    if (status < 400) return content;
    if (status !== 401) {
      const message = typeof content.detail === "string" ? content.detail : `The service failed, with status ${status}.`;
      throw Object.assign(new Error(message), { refused: status < 500 && status !== 408 });
    }
    await signIn(credentials);
  }
}

export const ask = (bundle, route, options) => request(`/${encodeURIComponent(bundle.name)}/${route}`, options);

async function exchange(path, credentials, { query = {}, body, signal }) {
  const isFile = body instanceof Blob;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), PATIENCE + (isFile ? (UPLOAD_PATIENCE * body.size) / 2 ** 20 : 0));
  try {
    const response = await fetch(`v1/bundles${path}?${new URLSearchParams(query)}`, {
      method: body ? "POST" : "GET",
      body: isFile ? body : JSON.stringify(body),
      headers: {
        "Content-Type": isFile ? "application/octet-stream" : "application/json",
        ...(credentials && { Authorization: credentials }),
      },
      signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal,
    });
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    return { status: response.status, content: await (isJson ? response.json() : response.blob()) };
  } catch {
    throw new Error(late.signal.aborted ? "The service took too long to answer." : "The service does not answer. Is it still running?");
  } finally {
    clearTimeout(timer);
  }
}
