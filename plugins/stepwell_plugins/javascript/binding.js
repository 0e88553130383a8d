// Builds the API's classes from their description. Every call goes to the Python object behind a handle.
(function (proxiesFor, classNames, deepest, clockIsShifted) {
  "use strict";
  const callPython = globalThis.call_python;
  const HANDLE = Symbol("handle");
  const BIGINT = "\0bigint"; // see numbers.py
  const RealDate = Date;
  const globalEval = eval;
  const { isArray } = Array;
  const { assign, create, getOwnPropertyNames, getPrototypeOf, keys, prototype: OBJECT } = Object;
  const { Map, Set } = globalThis; // a dialect may give scripts others by these names
  const { stringify } = JSON;
  const { apply, deleteProperty, set } = Reflect;
  const classes = {};
  const routines = Object.create(null); // by their code
  let wrapped = {}; // by handle, so that === tells whether two are the same job
  let callsUnderWay = 0;
  let clockShift = 0;
  let pending;

  // A result comes wrapped in a list, and an error as bare text.
  function unwrap(reply) {
    if (typeof reply === "string") throw new Error(reply);
    return reply[1] ? withBigInts(reply[0]) : reply[0];
  }

  function withBigInts(value) {
    if (typeof value !== "object" || value === null) return value;
    if (BIGINT in value) return BigInt(value[BIGINT]);
    for (const key of Object.keys(value)) value[key] = withBigInts(value[key]);
    return value;
  }

  // JSON.stringify alone would quietly turn NaN into null, and a Map into {}.
  function plain(value, depth = 0) {
    const type = typeof value;
    if (type === "string" || type === "boolean") return value;
    if (value === null || value === undefined) return null;
    if (type === "number") {
      if (Number.isFinite(value)) return value;
      throw new TypeError(`JSON has no number ${value}`);
    }
    if (type === "bigint") return { [BIGINT]: String(value) };
    if (type !== "object") throw new TypeError(`a ${type} is not a JSON value`);
    if (depth > deepest) throw new TypeError(`the value is nested more than ${deepest} deep`);
    const isList = isArray(value);
    if (!isList && getPrototypeOf(value) !== OBJECT) {
      if (HANDLE in value) throw new TypeError(`a ${value.constructor.name} is not a JSON value`);
      if (value instanceof Error) return String(value);
      if (value instanceof String || value instanceof Number || value instanceof Boolean) return plain(value.valueOf());
      if (value instanceof Set) return plain([...value], depth);
      if (value instanceof Map) value = Object.fromEntries(Array.from(value, ([key, item]) => [key, item ?? null]));
    }
    if (typeof value.toJSON === "function") return plain(value.toJSON(), depth + 1);
    const copy = isList ? [] : create(null);
    const names = isList ? null : keys(value);
    for (let i = 0, count = (names ?? value).length; i < count; i++) {
      const key = isList ? i : names[i];
      const item = value[key];
      if (isList || item !== undefined) copy[key] = typeof item === "string" ? item : plain(item, depth + 1);
    }
    return copy;
  }

  function show(value) {
    if (typeof value !== "object" || value === null || HANDLE in value) return String(value);
    try {
      const data = plain(value);
      return typeof data === "string" ? data : stringify(data);
    } catch {
      return String(value);
    }
  }

  function wrap(className, handle) {
    if (!handle) return null;
    let object = wrapped[handle];
    if (!object) {
      object = Object.create(classes[className].prototype);
      object[HANDLE] = handle;
      wrapped[handle] = object;
    }
    return object;
  }

  function importer([base, item]) {
    if (base in classes) return (handle) => wrap(base, handle);
    if (base === "datetime") return (text) => text && new RealDate(text);
    if (base === "float") return (value) => (typeof value === "string" ? Number(value) : value);
    if (base === "NoneType") return () => undefined;
    if (base === "list" && item in classes) return (handles) => handles.map((handle) => wrap(item, handle));
    return null;
  }

  // Most scripts use two or three of the classes, and some dialects need a new context for each job.
  for (const name of classNames) {
    const get = () => Object.defineProperty(classes, name, { value: makeClass(name) })[name];
    Object.defineProperty(classes, name, { get, configurable: true });
  }

  function makeClass(owner) {
    const made = { [owner]: class {} }[owner];
    made.prototype.toString = () => `[object ${owner}]`;
    for (const member of unwrap(callPython("members", owner))) addMember(owner, made.prototype, ...member);
    return made;
  }

  function addMember(owner, prototype, key, name, result, property, objectAt) {
    const convert = importer(result);
    const exported = owner === "Logger" ? show : plain;
    prototype[name] = function () {
      const request = [key, this[HANDLE]];
      for (let i = 0; i < arguments.length; i++) {
        const value = arguments[i];
        const type = typeof value;
        const isPlain = type === "string" || (type === "number" && value - value === 0 && exported === plain);
        request[2 + i] = isPlain ? value : (objectAt.includes(i) && value?.[HANDLE]) || exported(value);
      }
      const value = unwrap(apply(callPython, null, request));
      return convert ? convert(value) : value;
    };
    // Or `job.priority = 3` would be accepted and do nothing, and `job.name` would be undefined.
    if (property) {
      const setter = "set" + name.slice(3);
      Object.defineProperty(prototype, property, {
        get: prototype[name],
        set(value) {
          if (!this[setter]) throw new TypeError(`${owner}.${property} cannot be set`);
          this[setter](value);
        },
      });
    }
  }

  const printer = (level) => (...values) => void unwrap(callPython("log", level, values.map(show).join(" ")));
  globalThis.console = {
    debug: printer("debug"),
    log: printer("info"),
    info: printer("info"),
    warn: printer("warning"),
    error: printer("error"),
  };

  if (clockIsShifted) {
    const realNow = RealDate.now;
    const now = () => Math.round(realNow() + clockShift * 1000);
    const ShiftedDate = function Date(...values) {
      if (!new.target) return new RealDate(now()).toString();
      return Reflect.construct(RealDate, values.length ? values : [now()], new.target);
    };
    Object.assign(ShiftedDate, { prototype: RealDate.prototype, now, parse: RealDate.parse, UTC: RealDate.UTC });
    globalThis.Date = RealDate.prototype.constructor = ShiftedDate;
  }

  // Dialects whose scripts must start afresh run them again in the same context, which is far cheaper than a new one.
  // Returns a function that goes back to the globals as they are now, and tells whether no name is left over.
  function rememberGlobals() {
    const known = getOwnPropertyNames(globalThis);
    const isKnown = new Set(known);
    const last = known.length - 1;
    const writable = known.filter((name) => Object.getOwnPropertyDescriptor(globalThis, name).writable);
    const originals = Object.fromEntries(writable.map((name) => [name, globalThis[name]]));
    return function () {
      const names = getOwnPropertyNames(globalThis);
      const firstNew = names[last] === known[last] ? last + 1 : 0; // names come in the order of their making
      let isClean = true;
      for (let i = firstNew; i < names.length; i++) {
        if (isKnown.has(names[i]) || deleteProperty(globalThis, names[i])) continue;
        set(globalThis, names[i], undefined);
        isClean = false;
      }
      assign(globalThis, originals);
      return isClean;
    };
  }

  const verdict = (result) => (result === undefined || result === null ? null : Boolean(result));

  const { receive, isProxy, sweep } = proxiesFor({ HANDLE, RealDate, callPython, unwrap, wrap });

  // `Context.call`: the code of a function, and its arguments.
  function answer(message) {
    const routine = (routines[message[0]] ??= globalEval(message[0]));
    if (!callsUnderWay++) wrapped = {};
    try {
      const values = [];
      for (let i = 1; i < message.length; i++) values[i - 1] = receive(message[i]);
      return apply(routine, undefined, values);
    } finally {
      callsUnderWay--;
    }
  }

  Object.defineProperty(globalThis, "__stepwell", {
    value: {
      classes,
      isProxy,
      receive,
      rememberGlobals,
      show,
      python: (name, ...values) => unwrap(callPython(name, ...values.map((value) => plain(value)))),
      shiftClock: (seconds) => void (clockShift = seconds),
      // What an entry point's result means. Python asks `settled` about one that is pending.
      verdictOn(result, name) {
        if (result === undefined) return null;
        if (/Generator$/.test(result?.[Symbol.toStringTag])) throw new TypeError(`${name} is a generator, so it never runs`);
        if (!(result instanceof Promise)) return verdict(result);
        pending = "pending";
        result.then((value) => void (pending = verdict(value)));
        return "pending";
      },
      settled: () => pending,
      answer,
      sweep,
      serve() {
        for (let result, message; (message = unwrap(callPython("next_call", result))); ) result = answer(message);
      },
    },
  });
})
