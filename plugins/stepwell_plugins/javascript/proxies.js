// The JavaScript side of `Context.expose`. See proxies.py for how values cross.
(function (binding) {
  "use strict";
  const { HANDLE, RealDate, wrap, request } = binding;
  const handles = new WeakMap();
  const proxies = new Map();
  const kinds = [];
  const unused = new FinalizationRegistry((handle) => {
    if (proxies.has(handle) && !proxies.get(handle).deref()) {
      proxies.delete(handle);
      request("proxy", "forget", handle, "", []);
    }
  });

  function send(value, depth = 0) {
    const type = typeof value;
    if (type === "string" || type === "boolean") return value;
    if (value === null || value === undefined) return null;
    if (type === "number") return Number.isFinite(value) ? value : ["number", String(value)];
    if (handles.has(value)) return ["proxy", handles.get(value)];
    if (type !== "object") throw new TypeError(`a ${type} cannot be passed here`);
    if (depth > 100) throw new TypeError("the value is nested too deeply");
    if (HANDLE in value) return ["api", value[HANDLE]];
    if (Array.isArray(value)) return ["list", Array.from(value, (item) => send(item, depth + 1))];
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
      case "proxy": return proxies.get(content)?.deref() ?? makeProxy(content, value[2], value[3], value[4]);
      case "api": return wrap(value[2], content);
      case "list": return content.map(receive);
      case "map": return Object.fromEntries(content.map(([key, item]) => [key, receive(item)]));
      case "date": return new RealDate(content);
      case "number": return Number(content);
    }
  }

  function ask(operation, handle, name = "", values = []) {
    let count = values.length;
    while (count && values[count - 1] === undefined) count--; // so that Python's defaults apply
    const sent = [];
    for (let i = 0; i < count; i++) sent.push(send(values[i]));
    return receive(request("proxy", operation, handle, name, sent));
  }

  // Python cannot call a function of the script's. For a map the order is Java's: the key, then the value.
  function forEach(handle, action) {
    if (ask("get", handle, "entrySet") === undefined) return ask("items", handle).forEach((item) => action(item));
    for (const entry of ask("call", handle, "entrySet")) action(entry.getKey(), entry.getValue());
  }

  function special(handle, name) {
    if (name === "toString" || name === "toJSON" || name === "valueOf") return () => ask("text", handle);
    if (name === "forEach") return (action) => forEach(handle, action);
    if (name === Symbol.iterator) return () => ask("items", handle)[Symbol.iterator]();
    if (name === Symbol.hasInstance) return (value) => handles.has(value) && ask("isinstance", handle, "", [value]);
  }

  // The traps are shared. A proxy's target holds its handle, and its methods as they are asked for.
  const traps = {
    get(target, name) {
      const { handle, methods, bound } = target;
      if (typeof name === "symbol") return special(handle, name);
      if (methods.has(name)) return (bound[name] ??= (...values) => ask("call", target.keep(), name, values));
      const value = ask("get", handle, name);
      return value === undefined ? special(handle, name) : value;
    },
    set: (target, name, value) => (ask("set", target.handle, name, [value ?? null]), true),
    has: (target, name) => typeof name === "string" && ask("get", target.handle, name) !== undefined,
    ownKeys: (target) => ask("keys", target.handle),
    getOwnPropertyDescriptor: (target, name) =>
      traps.has(target, name) ? { value: traps.get(target, name), enumerable: true, configurable: true, writable: true } : undefined,
    apply: (target, _, values) => ask("call", target.handle, "", values),
    construct: (target, values) => ask("call", target.handle, "", values),
  };

  function makeProxy(handle, kind, callable, methods) {
    kinds[kind] ??= { callable, methods: new Set(methods) };
    const target = kinds[kind].callable ? function () {}.bind() : {};
    const proxy = new Proxy(target, traps);
    // A method that outlives its proxy's last use must keep the Python object, so it refers to the proxy.
    Object.assign(target, { handle, methods: kinds[kind].methods, bound: Object.create(null), keep: () => proxy && handle });
    handles.set(proxy, handle);
    proxies.set(handle, new WeakRef(proxy));
    unused.register(proxy, handle);
    return proxy;
  }

  return { receive, isProxy: (value) => handles.has(value) };
})
