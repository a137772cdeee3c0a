// Session storage belongs to this port and this tab; a cookie would go to every port.
export const hasToken = () => Boolean(sessionStorage.getItem("token"));
export const setToken = (token) => sessionStorage.setItem("token", token);

export async function call(method, path, fields) {
  let body;
  if (fields) {
    body = new FormData();
    for (const [name, value] of Object.entries(fields)) body.append(name, value);
  }
  const headers = { Authorization: `Bearer ${encodeURI(sessionStorage.getItem("token"))}` };
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("The server does not answer. Is facenis serve still running?");
  });
  if (response.status === 401) {
    sessionStorage.removeItem("token");
    dispatchEvent(new Event("signedout"));
    throw new Error("That token is not the server's. It changes when the server starts again.");
  }
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
    throw new Error(detail);
  }
  return response;
}

export const ask = async (...request) => (await call(...request)).json();
