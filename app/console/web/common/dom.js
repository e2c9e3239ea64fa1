// Builds and updates the page. Strings only ever become text nodes or attributes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, unknown>} Attributes */

/**
 * A function is a handler, as in `onclick`. An attribute that is false or absent is left out.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      Reflect.set(element, name, value);
    } else if (value !== false && value !== null && value !== undefined) {
      setAttribute(element, name, value === true ? "" : String(value));
    }
  }
  element.append(...toNodes(children));
  return element;
}

/**
 * @param {HTMLElement | SVGElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  if (name === "style") {
    element.style.cssText = value; // The content security policy forbids the attribute.
  } else {
    element.setAttribute(name, value);
  }
}

/** @param {Child[]} children */
function toNodes(children) {
  return children.flatMap((child) => {
    if (!child) {
      return [];
    }
    return typeof child === "string" ? new Text(child) : child;
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes the content of `parent` look like `children`, but keeps the nodes that it has, and so the
 * user's focus, selection and scroll. Elements are paired by `data-key`, or else by their place.
 * The children must be new nodes, with no other handler than `onclick`.
 * @param {Node} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const present = byIdentity([...parent.childNodes]);
  const wanted = [...byIdentity(toNodes(children))].map(([identity, model]) => {
    const node = present.get(identity);
    present.delete(identity);
    return node ? copyInto(node, model) : model;
  });
  present.forEach((node) => parent.removeChild(node));
  arrange(parent, wanted);
}

/** @param {Node[]} nodes */
function byIdentity(nodes) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map(
    nodes.map((node) => {
      const key = node instanceof Element ? node.getAttribute("data-key") : null;
      const kind = `${node.nodeName} ${key}`;
      const count = seen.get(kind) ?? 0;
      seen.set(kind, count + 1);
      return [`${kind} ${count}`, node];
    }),
  );
}

/**
 * It leaves `open` alone, since it is the user who opens and closes a <details>.
 * @param {Node} node
 * @param {Node} model
 */
function copyInto(node, model) {
  if (!(node instanceof HTMLElement || node instanceof SVGElement)) {
    if (node.nodeValue !== model.nodeValue && !isInUse(node)) {
      node.nodeValue = model.nodeValue;
    }
    return node;
  }
  const source = /** @type {HTMLElement} */ (model);
  for (const name of node.getAttributeNames()) {
    if (!source.hasAttribute(name) && name !== "open") {
      node.removeAttribute(name);
    }
  }
  for (const { name, value } of source.attributes) {
    if (node.getAttribute(name) !== value && name !== "open") {
      setAttribute(node, name, value);
    }
  }
  node.onclick = source.onclick;
  patch(node, ...source.childNodes);
  return node;
}

/** @param {Node} node */
function isInUse(node) {
  const selection = getSelection();
  return (
    node.contains(document.activeElement) ||
    (selection?.isCollapsed === false && node.contains(selection.anchorNode))
  );
}

/**
 * A node that moves loses focus and selection, so the others move around such a one.
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function arrange(parent, wanted) {
  /** @type {Node | null} */
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node !== next && node.parentNode === parent && isInUse(node)) {
      while (next && next !== node) {
        /** @type {Node} */
        const passed = next;
        next = next.nextSibling;
        parent.removeChild(passed);
      }
    }
    if (node === next) {
      next = node.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}

/**
 * Runs `change`. If the box was scrolled to its end, it then is again.
 * @param {HTMLElement} box
 * @param {() => void} change
 */
export function keepAtEnd(box, change) {
  const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
  const isSelecting = getSelection()?.isCollapsed === false && isInUse(box);
  change();
  if (wasAtEnd && !isSelecting) {
    box.scrollTop = box.scrollHeight;
  }
}

/** @param {string} title */
export function setTitle(title) {
  document.title = `${title} · weir`;
}
