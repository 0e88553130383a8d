// The JavaScript side of proxies.py, which says how values cross.
// QuickJS hashes a Map's numbers and objects so badly that it is slow when large, so handles are properties.
(function (binding) {
  "use strict";
  const { HANDLE, RealDate, callPython, unwrap, wrap } = binding;
  const { Map, Proxy, Set, WeakRef } = globalThis;
  const { isArray } = Array;
  const { apply } = Reflect;
  const PROXIED = Symbol("proxied");
  const FEWEST_TO_SWEEP = 200;
  const kinds = [];
  const proxies = Object.create(null); // weak references, by handle
  let handles = [];
  let mostHandles = FEWEST_TO_SWEEP;

  // Lets Python drop the objects whose proxies are gone. Most go as soon as they have been used.
  function sweep() {
    const all = handles;
    const gone = [];
    handles = [];
    for (let i = 0; i < all.length; i++) {
      const handle = all[i];
      if (proxies[handle]?.deref()) handles.push(handle);
      else if (delete proxies[handle]) gone.push(handle);
    }
    mostHandles = FEWEST_TO_SWEEP + 2 * handles.length;
    if (gone.length) callPython("forget", gone);
  }

  function send(value, depth = 0) {
    const type = typeof value;
    if (type === "string" || type === "boolean") return value;
    if (value === null || value === undefined) return null;
    if (type === "number") return value - value === 0 ? value : ["number", String(value)];
    const handle = value[PROXIED];
    if (handle) return ["proxy", handle];
    if (type !== "object") throw new TypeError(`a ${type} cannot be passed here`);
    if (depth > 100) throw new TypeError("the value is nested too deeply");
    if (HANDLE in value) return ["api", value[HANDLE]];
    if (isArray(value)) return ["list", Array.from(value, (item) => send(item, depth + 1))];
    if (value instanceof RealDate) return ["date", value.getTime()];
    if (value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof String || value instanceof Number || value instanceof Boolean) return send(value.valueOf());
    if (value instanceof Set) return send([...value], depth);
    const entries = value instanceof Map ? [...value] : Object.entries(value);
    return ["map", entries.map(([key, item]) => [String(key), send(item, depth + 1)])];
  }

  function receive(value) {
    if (typeof value !== "object" || value === null) return value;
    const content = value[1];
    switch (value[0]) {
      case "proxy": return proxies[content]?.deref() ?? makeProxy(content, value[2]);
      case "api": return wrap(value[2], content);
      case "list": return content.map(receive);
      case "map": return Object.fromEntries(content.map(([key, item]) => [key, receive(item)]));
      case "date": return new RealDate(content);
      case "number": return Number(content);
    }
  }

  function ask(operation, handle, name = "", values) {
    if (handles.length > mostHandles) sweep();
    const request = [operation, handle, name];
    let count = values ? values.length : 0;
    while (count && values[count - 1] === undefined) count--; // so that Python's defaults apply
    for (let i = 0; i < count; i++) request[3 + i] = typeof values[i] === "string" ? values[i] : send(values[i]);
    return receive(unwrap(apply(callPython, null, request)));
  }

  // Python cannot call a function of the script's. For a map the order is Java's: the key, then the value.
  function forEach(object, action) {
    if (!object.entrySet) return [...object].forEach((item) => action(item));
    for (const entry of object.entrySet()) action(entry.getKey(), entry.getValue());
  }

  function special(object, name) {
    if (name === "toString" || name === "toJSON" || name === "valueOf") return () => ask("text", object[PROXIED]);
    if (name === "forEach") return (action) => forEach(object, action);
    if (name === Symbol.iterator) return () => ask("items", object[PROXIED])[Symbol.iterator]();
    if (name === Symbol.hasInstance) return (value) => isProxy(value) && ask("isinstance", object[PROXIED], "", [value]);
  }

  // The traps are shared. A function that one hands out refers to the proxy, which keeps the Python object.
  const traps = {
    get(target, name, object) {
      if (typeof name === "symbol") return name === PROXIED ? target.handle : special(object, name);
      if (target.methods[name]) return function () { return ask("call", object && target.handle, name, arguments); };
      const value = ask("get", target.handle, name);
      return value === undefined ? special(object, name) : value;
    },
    set: (target, name, value) => (ask("set", target.handle, name, [value ?? null]), true),
    has: (target, name) => typeof name === "string" && ask("get", target.handle, name) !== undefined,
    ownKeys: (target) => ask("keys", target.handle),
    getOwnPropertyDescriptor: (target, name) =>
      traps.has(target, name)
        ? { value: proxies[target.handle].deref()[name], enumerable: true, configurable: true, writable: true }
        : undefined,
    apply: (target, _, values) => ask("call", target.handle, "", values),
    construct: (target, values) => ask("call", target.handle, "", values),
  };

  function describe(kind) {
    const names = unwrap(callPython("methods", kind));
    const methods = Object.create(null);
    for (const name of names ?? []) methods[name] = true;
    return { isFunction: !names, methods };
  }

  function makeProxy(handle, kind) {
    const { isFunction, methods } = (kinds[kind] ??= describe(kind));
    const target = isFunction ? function () {}.bind() : {};
    target.handle = handle;
    target.methods = methods;
    const proxy = new Proxy(target, traps);
    if (!proxies[handle]) handles.push(handle);
    proxies[handle] = new WeakRef(proxy);
    return proxy;
  }

  const isProxy = (value) => Boolean(value?.[PROXIED]);

  return { receive, isProxy, sweep };
})
