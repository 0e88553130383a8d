// In the vendor's engines a string is Java's too, and has its methods.
(function () {
  const { replace, replaceAll } = String.prototype;
  function pattern(text, flags, around = (body) => body) {
    const [, given = "", body] = /^(?:\(\?([ims]+)\))?([^]*)$/.exec(text);
    if (/\\[pPQAZzhR]|&&/.test(body.replace(/\\\\/g, ""))) throw new SyntaxError(`the pattern ${text} is not supported`);
    return new RegExp(around(body), flags + given);
  }
  // Java escapes with a backslash, and calls the whole match $0.
  const template = (text) =>
    String(text).replace(/\\([^])|\$0/g, (_, escaped) => (escaped === undefined ? "$&" : escaped === "$" ? "$$" : escaped));
  const methods = {
    equals(other) { return other != null && typeof other !== "number" && String(this) === String(other); },
    equalsIgnoreCase(other) { return other != null && this.toLowerCase() === String(other).toLowerCase(); },
    contains(part) { return this.includes(part); },
    isEmpty() { return this.length === 0; },
    matches(text) { return pattern(text, "", (body) => `(?<![^])(?:${body})(?![^])`).test(this); },
    replaceFirst(text, by) { return replace.call(this, pattern(text, ""), template(by)); },
    replaceAll(text, by) {
      if (text instanceof RegExp || typeof by === "function") return replaceAll.call(this, text, by);
      return replace.call(this, pattern(text, "g"), template(by));
    },
  };
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(String.prototype, name, { value, writable: true, configurable: true });
  }
})();
