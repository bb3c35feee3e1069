// Names come from users' ontologies. They reach the page only through `make` and `fill`, which never parse HTML.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const note = (...children) => make("p", { className: "note" }, children);
export const section = (title, ...children) => make("section", {}, make("h3", {}, title), children);
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

// An event handler that shows what goes wrong.
export function reporting(work) {
  return async (...given) => {
    fill(byId("error"));
    try {
      await work(...given);
    } catch (error) {
      if (error.name !== "AbortError") fill(byId("error"), error.message);
    }
  };
}

// Each call cancels the requests that were made with the signal of the call before.
export function superseding() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
