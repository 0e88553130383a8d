// Runs before the script. `clearGlobals` takes back every global that is made from here on.
(function () {
  globalThis.print = console.log;
  __stepwell.typed = (result) =>
    typeof result === "boolean" ? result : [result === null ? "null" : typeof result, Boolean(result)];
  __stepwell.clearGlobals = __stepwell.rememberGlobals();
})();
