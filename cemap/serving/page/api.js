let token = null; // kept in memory only

export function useToken(text) {
  token = text;
}

// A Blob is sent as it is, and any other body as JSON.
export async function request(path, { query = {}, body, signal } = {}) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(`v1/bundles${path}?${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    body: isFile ? body : JSON.stringify(body),
    headers,
    signal,
  }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The service does not answer. Is it still running?");
  });
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
    throw Object.assign(new Error(detail), { status: response.status });
  }
  return response.headers.get("Content-Type") === "application/json" ? response.json() : response.blob();
}

export const ask = (bundle, route, options) => request(`/${encodeURIComponent(bundle.name)}/${route}`, options);
