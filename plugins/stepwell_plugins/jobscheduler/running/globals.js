// Runs before the script. `clearGlobals` takes back every global that is made from here on.
(function () {
  globalThis.print = console.log;
  const given = new Set(Object.keys(globalThis));
  __stepwell.typed = (result) =>
    typeof result === "boolean" ? result : [result === null ? "null" : typeof result, Boolean(result)];
  __stepwell.clearGlobals = function () {
    for (const name of Object.keys(globalThis)) {
      if (!given.has(name) && !delete globalThis[name]) globalThis[name] = undefined;
    }
  };
})();
