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
export const callout = (tone, ...children) => make("div", { className: `callout ${tone}` }, children);
export const card = (title, ...children) => make("section", { className: "card" }, make("h2", {}, title), children);
export const folded = (title, ...children) => make("details", {}, make("summary", {}, title), children);

export function bar(share) {
  const filled = make("i", {});
  filled.style.width = `${100 * Math.min(1, Math.max(0, share))}%`;
  return make("span", { className: "bar", ariaHidden: "true" }, filled);
}

// A place on the page that shows one thing at a time: that it is waiting, what `work` gave, or what went wrong.
// Each call ends the call before, and so does `outer`. An answer that comes after its end is dropped.
export function slot(element, outer) {
  let controller;
  return async function show(work, waiting) {
    controller?.abort();
    controller = new AbortController();
    const signal = outer ? AbortSignal.any([outer, controller.signal]) : controller.signal;
    fill(element, waiting && make("p", { className: "note waiting" }, waiting));
    let content;
    try {
      content = await work(signal);
    } catch (error) {
      const retry = !error.refused && make("button", { onclick: () => show(work, waiting) }, "Try again");
      content = callout("bad", make("p", { role: "alert" }, error.message), retry);
    }
    if (!signal.aborted) fill(element, content);
  };
}
