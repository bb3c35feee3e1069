// The prompt for the token, which is kept in memory only.

import { byId, fill } from "./dom.js";

const SENDABLE = /^[!-~]+$/; // the service's token is ASCII, and a header cannot hold most other characters
const WRONG = "The token is wrong.";
let credentials = null;
let prompt = null;

export const authorization = () => credentials;

// Resolves once there are other credentials to try than the `refused` ones.
export function signIn(refused) {
  if (refused !== credentials) return null;
  prompt ??= new Promise((resolve) => {
    const focused = document.activeElement;
    byId("login").hidden = false;
    fill(byId("refusal"), refused && WRONG);
    byId("token").focus();
    byId("token").select();
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      const token = byId("token").value.trim();
      if (!SENDABLE.test(token)) return fill(byId("refusal"), WRONG);
      credentials = `Bearer ${token}`;
      prompt = null;
      byId("login").hidden = true;
      focused.focus();
      return resolve();
    };
  });
  return prompt;
}
