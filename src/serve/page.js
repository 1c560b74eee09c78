// @ts-check
// Asks the server, and shows its answers. Labels reach the page only as text nodes.

/** @typedef {Record<string, string | number | boolean>} Question */
/** @typedef {{weight: number, triples: [string, string, string][]}} Path */
/** @typedef {Record<string, any> & {paths?: Path[]}} Row */
/** @typedef {{label: string, name: string | null, value: string}} Completion */

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const status = /** @type {HTMLElement} */ (document.getElementById("status"));
const answers = /** @type {HTMLElement} */ (document.getElementById("answers"));
const fields = [...form.querySelectorAll("input")].filter((input) => input.role === "combobox");
const [top, onlyNew, explain] = ["top", "new", "explain"].map(
  (name) => /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name)),
);
/** The column that repeats each field of a question. */
const COLUMNS = { head: ["head", "source", "user"], relation: ["relation"], tail: ["tail", "target"] };
/** Counts the questions, so that a late answer does not replace a newer one. */
let asked = 0;

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** @type {(path: string, options?: RequestInit) => Promise<any>} */
async function request(path, options) {
  // An address with a password in it cannot be fetched from.
  const reply = await (await fetch(new URL(path, location.origin + location.pathname), options)).json();
  const failure = [reply].flat().find((entry) => entry.error);
  if (failure) throw new Error(failure.error.message);
  return reply;
}

/** @type {(field: string, text: string) => Promise<Completion[]>} */
const completions = (field, text) => request(`complete?${new URLSearchParams({ field, text })}`);

/** @param {HTMLInputElement} input */
function completeIn(input) {
  const list = /** @type {HTMLElement} */ (document.getElementById(`${input.id}-list`));
  let active = -1;
  let searches = 0;
  /** @param {Completion[]} found */
  const offer = (found) => {
    const option = (/** @type {Completion} */ { label, name, value }, /** @type {number} */ at) => {
      // A click would come after the field has lost the focus, and the list has closed.
      const onmousedown = (/** @type {Event} */ event) => {
        event.preventDefault();
        input.value = value;
        close();
      };
      const text = name === null ? [label] : [name, element("small", {}, label)];
      return element("li", { id: `${list.id}-${at}`, role: "option", onmousedown }, ...text);
    };
    list.replaceChildren(...found.map(option));
    list.hidden = found.length === 0;
    input.ariaExpanded = String(!list.hidden);
    activate(-1);
  };
  /** @param {number} at */
  const activate = (at) => {
    active = at;
    [...list.children].forEach((option, own) => (option.ariaSelected = String(own === at)));
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
    list.children[at]?.scrollIntoView({ block: "nearest" });
  };
  const close = () => {
    searches += 1;
    offer([]);
  };
  const search = async () => {
    const own = ++searches;
    const found = await completions(input.name, input.value).catch(() => []);
    if (own === searches) offer(found);
  };
  input.oninput = () => {
    // `near` is a question of its own.
    for (const other of fields) if ((other.name === "near") !== (input.name === "near")) other.value = "";
    activate(-1);
    search();
  };
  input.onclick = search;
  input.onblur = close;
  input.onkeydown = (event) => {
    const count = list.children.length;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (count === 0) search();
      else activate(event.key === "ArrowDown" ? (active + 1) % count : (Math.max(active, 0) + count - 1) % count);
    } else if (active >= 0 && (event.key === "Enter" || event.key === "Tab")) {
      if (event.key === "Enter") event.preventDefault();
      list.children[active].dispatchEvent(new Event("mousedown"));
    } else if (event.key === "Enter" || event.key === "Escape") {
      close();
    }
  };
}

/** The rows of the answer, with `known` set on the facts that the data holds.
 * @type {(question: Question) => Promise<Row[]>} */
async function rowsFor(question) {
  const shown = { ...question, explain: explain !== null && !question.near };
  const isRanked = onlyNew !== null && !question.near && !(question.head && question.tail);
  // What is among the best of all answers, but not among the best new ones, is known.
  const list = isRanked && !onlyNew.checked ? [{ ...shown, include_known: true }, question] : [shown];
  const [all, fresh] = await request("predict", { method: "POST", body: JSON.stringify(list) });
  if (!fresh) return all.predictions;
  const key = (/** @type {Row} */ row) => JSON.stringify(Object.values(row).filter((cell) => typeof cell === "string"));
  const keys = new Set(fresh.predictions.map(key));
  return all.predictions.map((/** @type {Row} */ row) => ({ ...row, known: !keys.has(key(row)) }));
}

/** Shows a label, and then its name if the run has one.
 * @type {(field: string, label: string, names: Map<string, Promise<Completion[]>> | null) => Text} */
function named(field, label, names) {
  const text = new Text(label);
  const key = `${field} ${label}`;
  if (names && !names.has(key)) names.set(key, completions(field, label).catch(() => []));
  names?.get(key)?.then((found) => (text.data = found.find((own) => own.label === label)?.name ?? label));
  return text;
}

/** @type {(path: Path, start: string, names: Map<string, Promise<Completion[]>> | null) => HTMLElement} */
function drawn({ weight, triples }, start, names) {
  const node = (/** @type {string} */ label) => element("span", { className: "node" }, named("head", label, names));
  const parts = [node(start)];
  let at = start;
  for (const [head, relation, tail] of triples) {
    const direction = head === at ? "forward" : "backward";
    at = head === at ? tail : head;
    const properties = { className: `edge ${direction}`, role: "img", ariaLabel: `${relation}, ${direction}` };
    const edge = element("span", properties, named("relation", relation, names));
    parts.push(element("span", { className: "step" }, edge, node(at)));
  }
  return element("div", { className: "path" }, ...parts, element("small", {}, `weight ${weight.toFixed(3)}`));
}

/** @type {(row: Row, column: string) => HTMLElement} */
function cell(row, column) {
  const value = row[column];
  if (typeof value === "number") {
    return element("td", { className: "number" }, column === "rank" ? String(value) : value.toFixed(4));
  }
  const name = row[`${column}_name`] ?? value;
  const notes = [name === value ? "" : value, row[`${column}_type`]].filter(Boolean);
  return element("td", {}, String(name), ...notes.map((note) => element("small", {}, note)));
}

/** @type {(rows: Row[], question: Question) => HTMLElement} */
function table(rows, question) {
  const all = Object.keys(rows[0]);
  const isNote = (/** @type {string} */ column) => all.includes(column.replace(/_(name|type)$/, "")) && /_(name|type)$/.test(column);
  const isRanked = "rank" in rows[0];
  const given = Object.entries(COLUMNS).flatMap(([field, columns]) => (question[field] ? columns : []));
  const varies = (/** @type {string} */ column) => rows.length === 1 || rows.some((row) => row[column] !== rows[0][column]);
  const isShown = (/** @type {string} */ column) =>
    !["rank", "query", "known", "paths"].includes(column) && !isNote(column) && !(isRanked && given.includes(column) && !varies(column));
  const columns = [...(isRanked ? ["rank"] : []), ...all.filter(isShown)];
  const names = "head_name" in rows[0] ? new Map() : null;
  const mark = (/** @type {Row} */ row) => (row.known === true ? [element("span", { className: "known" }, "known")] : []);
  const reasons = (/** @type {Row} */ row) => {
    if (!Array.isArray(row.paths)) return [];
    const paths = row.paths.map((path) => drawn(path, question.head ? row.head : row.tail, names));
    const content = paths.length > 0 ? paths : [element("small", {}, "no path reaches it")];
    return [element("tr", { className: "reasons" }, element("td", { colSpan: columns.length + 1 }, ...content))];
  };
  // One row can have dozens of columns, which fit a phone only from top to bottom.
  if (!isRanked) {
    const line = (/** @type {string} */ column) =>
      element("tr", {}, element("td", {}, column, ...(column === "score" ? mark(rows[0]) : [])), cell(rows[0], column));
    return element("table", {}, ...columns.map(line), ...reasons(rows[0]));
  }
  const title = (/** @type {string} */ column) =>
    element("th", { className: typeof rows[0][column] === "number" ? "number" : "" }, column);
  const line = (/** @type {Row} */ row) => {
    const cells = columns.map((column) => cell(row, column));
    cells.findLast((own, at) => own.className === "" && columns[at] !== "basis")?.append(...mark(row));
    return [element("tr", {}, ...cells), ...reasons(row)];
  };
  return element("table", {}, element("tr", {}, ...columns.map(title)), ...rows.flatMap(line));
}

/** Fills the form from the page's address, and answers it. */
async function show() {
  const own = ++asked;
  const address = new URLSearchParams(location.search);
  /** @type {Question} */
  const question = {};
  for (const input of fields) {
    input.value = address.get(input.name) ?? "";
    if (input.value) question[input.name] = input.value;
  }
  const isAsked = Object.keys(question).length > 0;
  if (top) question.top = Number((top.value = address.get("top") ?? top.defaultValue));
  if (onlyNew) onlyNew.checked = address.has("new");
  answers.hidden = true;
  status.className = "";
  status.textContent = isAsked ? "Asking…" : "";
  if (!isAsked) return;
  try {
    const rows = await rowsFor(question);
    if (own !== asked) return;
    answers.replaceChildren(...(rows.length > 0 ? [table(rows, question)] : []));
    answers.hidden = false;
    const note = rows[0]?.basis === "popular" ? " Nothing is known of this user, so these are the most popular." : "";
    status.textContent = `${rows.length} ${rows.length === 1 ? "answer" : "answers"}.${note}`;
  } catch (error) {
    if (own !== asked) return;
    status.className = "error";
    status.textContent = /** @type {Error} */ (error).message;
  }
}

form.onsubmit = (event) => {
  event.preventDefault();
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  history.pushState(null, "", `?${new URLSearchParams(/** @type {string[][]} */ (filled))}`);
  show();
};
fields.forEach(completeIn);
onpopstate = show;
show();
