// The built-in objects as the legacy engine has them. Each script has a context of its own, so no other sees this.
(function () {
  "use strict";
  const { python } = __stepwell;
  const { rounded } = __switch;
  const native = (type, name) => Function.prototype.call.bind(type.prototype[name]);
  const hidden = (value) => ({ value, writable: true, configurable: true });

  function extend(target, members) {
    for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(members))) {
      Object.defineProperty(target, name, { ...member, enumerable: false });
    }
  }

  function replaceClass(name, replacement) {
    const original = globalThis[name];
    replacement.prototype = original.prototype;
    replacement.prototype.constructor = replacement;
    Object.defineProperty(globalThis, name, hidden(Object.setPrototypeOf(replacement, original)));
  }

  // Numbers

  const numberText = native(Number, "toString");
  const join = native(Array, "join");
  const NativeString = String;
  const nativeParseInt = parseInt;
  extend(Number.prototype, {
    toString(radix = 10) { return numberText(radix === 10 ? rounded(+this) : this, radix); },
  });
  extend(Array.prototype, {
    join(separator) { return join(Array.from(this, rounded), separator); },
    // The API's lists of jobs and connections are arrays here.
    getCount() { return this.length; },
    getItem(index) { return this[index] ?? null; },
  });
  replaceClass("String", function String(value = arguments.length ? undefined : "") {
    return new.target ? new NativeString(rounded(value)) : NativeString(rounded(value));
  });
  globalThis.parseInt = (text, radix) =>
    nativeParseInt(text, radix || (/^\s*[-+]?0[0-7]+(?![\dxX])/.test(text) ? 8 : 0));

  // Regular expressions remember their last match.

  const NativeRegExp = RegExp;
  const states = new WeakMap();
  const isPattern = (value) => value instanceof NativeRegExp;

  function stateOf(pattern) {
    if (!states.has(pattern)) states.set(pattern, { forms: {}, found: null });
    return states.get(pattern);
  }

  function attempt(pattern, text, from, flag = "g", end = "") {
    const state = stateOf(pattern);
    const flags = () => join([...new Set(pattern.flags + "d")].filter((each) => !"gy".includes(each)), "") + flag;
    const form = (state.forms[flag + end] ??= new NativeRegExp(`(?:${pattern.source})${end}`, flags()));
    form.lastIndex = from;
    return (state.found = form.exec(text));
  }

  function allMatches(pattern, text) {
    const all = [];
    for (let found, from = 0; (found = attempt(pattern, text, from)); from = found.index + (found[0].length || 1)) {
      all.push(found);
    }
    stateOf(pattern).found = all.at(-1) ?? null;
    return all;
  }

  const fromEnd = (text, position) => (position < 0 ? Math.max(0, text.length + position) : position);

  replaceClass("RegExp", function RegExp(source, flags) {
    try {
      return new NativeRegExp(source, flags);
    } catch {
      return new NativeRegExp(python("mendPattern", `${source}`), flags);
    }
  });
  extend(NativeRegExp.prototype, {
    search(text, from = 0) { return attempt(this, `${text}`, fromEnd(text, from))?.index ?? -1; },
    searchRev(text, from = -1) {
      for (let at = Math.min(fromEnd(text, from), text.length); at >= 0; at--) {
        if (attempt(this, text, at, "y")) return at;
      }
      return -1;
    },
    exactMatch(text) { return attempt(this, `${text}`, 0, "y", "(?![^])") !== null; },
    cap(group = 0) { return stateOf(this).found?.[group] ?? ""; },
    pos(group = 0) { return stateOf(this).found?.indices[group]?.[0] ?? -1; },
    get capturedTexts() { return Array.from(stateOf(this).found ?? [""], (text) => text ?? ""); },
    get matchedLength() { return stateOf(this).found?.[0].length ?? -1; },
    get valid() { return true; },
    get empty() { return this.source === "(?:)"; },
  });
  for (const [name, flag] of [["global", "g"], ["ignoreCase", "i"]]) {
    Object.defineProperty(NativeRegExp.prototype, name, {
      set(isOn) {
        states.delete(this);
        this.compile(this.source, replace(this.flags, flag, "") + (isOn ? flag : ""));
      },
    });
  }

  // Strings

  const [indexOf, lastIndexOf, replace, split, substring] = ["indexOf", "lastIndexOf", "replace", "split", "substring"]
    .map((name) => native(NativeString, name));
  const folded = (text, caseSensitive) => (caseSensitive ? `${text}` : `${text}`.toLowerCase());

  function find(sought, from = 0, caseSensitive = true) {
    if (isPattern(sought)) return sought.search(this, from);
    return indexOf(folded(this, caseSensitive), folded(sought, caseSensitive), fromEnd(this, from));
  }

  function findRev(sought, from = -1, caseSensitive = true) {
    if (isPattern(sought)) return sought.searchRev(this, from);
    return lastIndexOf(folded(this, caseSensitive), folded(sought, caseSensitive), fromEnd(this, from));
  }

  function fill(text, value, width = 0) {
    const marks = /%([1-9]\d?)/g;
    const lowest = Math.min(...Array.from(text.matchAll(marks), (mark) => +mark[1]));
    const padded = width < 0 ? value.padEnd(-width) : value.padStart(width);
    return replace(text, marks, (mark, number) => (+number === lowest ? padded : mark));
  }

  function decimal(value, format, precision) {
    if (format === "f") return value.toFixed(precision);
    const text = format === "e" || format === "E" ? value.toExponential(precision) : `${+value.toPrecision(precision || 1)}`;
    const wide = replace(text, /e([-+])(\d)$/, (_, sign, digit) => `e${sign}0${digit}`);
    return format === "E" || format === "G" ? wide.toUpperCase() : wide;
  }

  extend(NativeString.prototype, {
    find,
    findRev,
    search: find,
    searchRev: findRev,
    indexOf(sought, from) { return isPattern(sought) ? sought.search(this, from) : indexOf(this, sought, from); },
    lastIndexOf(sought, from) { return isPattern(sought) ? sought.searchRev(this, from) : lastIndexOf(this, sought, from); },
    match(sought) {
      const pattern = isPattern(sought) ? sought : new RegExp(sought);
      if (!pattern.global) return attempt(pattern, this, 0)?.[0];
      const hits = allMatches(pattern, this).map((found) => found[0]);
      return hits.length > 1 ? hits : hits[0];
    },
    replace(sought, replacement) {
      if (typeof replacement === "function") return replace(this, sought, replacement);
      const text = `${rounded(replacement)}`;
      if (!isPattern(sought) || !sought.global || !text.includes("\\")) return replace(this, sought, () => text);
      const groups = new NativeRegExp(`${sought.source}|`).exec("").length - 1;
      return replace(this, sought, (...found) =>
        replace(text, /\\([1-9])/g, (mark, group) => (group <= groups ? (found[group] ?? "") : mark)));
    },
    split(separator, limit) {
      if (!isPattern(separator)) return split(this, separator, limit);
      const groups = new NativeRegExp(`${separator.source}|`).exec("").length;
      return split(this, separator).filter((_, index) => index % groups === 0).slice(0, limit);
    },
    substring(from, to) { return +from > +to ? "" : substring(this, from, to); },
    left(count) { return count < 0 ? `${this}` : this.slice(0, count); },
    right(count) { return count < 0 ? `${this}` : this.slice(Math.max(0, this.length - count)); },
    mid(from, length = -1) { return this.slice(Math.max(0, from), length < 0 ? undefined : Math.max(0, +from + +length)); },
    upper() { return this.toUpperCase(); },
    lower() { return this.toLowerCase(); },
    isEmpty() { return this.length === 0; },
    arg(value, width) { return fill(this, `${rounded(value)}`, width); },
    argStr(value, width) { return fill(this, `${rounded(value)}`, width); },
    argInt(value, width, base = 10) { return fill(this, numberText(Math.trunc(value), base), width); },
    argDec(value, width, format = "g", precision = -1) {
      return fill(this, decimal(+value, format, precision < 0 ? 6 : precision), width);
    },
  });

  // Dates count months from 1 and weekdays from Monday, and are ISO text in local time.

  const NativeDate = Date;
  const zeroBased = (values, at) => values.map((value, index) => (index === at ? value - 1 : value));
  const padded = (number, width = 2) => `${number}`.padStart(width, "0");

  function parseDate(value) {
    const iso = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?))?$/.exec(`${value}`.trim());
    const time = iso ? NativeDate.parse(`${iso[1]}T${iso[2] ?? "00:00"}`) : NaN;
    if (Number.isNaN(time)) throw new Error(`'${value}' is not a date in the form 2025-01-31T08:30:00`);
    return time;
  }

  replaceClass("Date", function Date(...values) {
    const date = typeof values[0] === "string" && values.length === 1
      ? new NativeDate(parseDate(values[0]))
      : new NativeDate(...zeroBased(values, 1));
    return new.target ? date : date.toString();
  });
  extend(Date, { parse: parseDate, UTC: (...values) => NativeDate.UTC(...zeroBased(values, 1)) });
  for (const zone of ["", "UTC"]) {
    const names = [`get${zone}Month`, `get${zone}Day`, `set${zone}Month`, `set${zone}FullYear`];
    const [getMonth, getDay, setMonth, setFullYear] = names.map((name) => native(NativeDate, name));
    extend(NativeDate.prototype, {
      [names[0]]() { return getMonth(this) + 1; },
      [names[1]]() { return getDay(this) === 0 ? 7 : getDay(this); },
      [names[2]](...values) { return setMonth(this, ...zeroBased(values, 0)); },
      [names[3]](...values) { return setFullYear(this, ...zeroBased(values, 1)); },
    });
  }
  extend(NativeDate.prototype, {
    getYear() { return this.getFullYear(); },
    setYear(year) { return this.setFullYear(year); },
    toString() {
      if (Number.isNaN(this.getTime())) return "Invalid Date";
      const time = [this.getHours(), this.getMinutes(), this.getSeconds()].map((number) => padded(number));
      return `${padded(this.getFullYear(), 4)}-${padded(this.getMonth())}-${padded(this.getDate())}T${join(time, ":")}`;
    },
  });
})();
