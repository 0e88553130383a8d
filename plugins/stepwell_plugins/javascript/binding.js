// Builds the API's classes from their description. Every call goes to the Python object behind a handle.
(function (description, clockIsShifted) {
  "use strict";
  const callPython = globalThis.call_python;
  const HANDLE = Symbol("handle");
  const BIGINT = "\0bigint"; // see numbers.py
  const RealDate = Date;
  const globalEval = eval;
  const { isArray } = Array;
  const { stringify } = JSON;
  const classes = {};
  const wrapped = new Map(); // so that === tells whether two are the same job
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
    if (depth > description.deepest) throw new TypeError(`the value is nested more than ${description.deepest} deep`);
    if (HANDLE in value) throw new TypeError(`a ${value.constructor.name} is not a JSON value`);
    if (value instanceof Error) return String(value);
    if (typeof value.toJSON === "function") return plain(value.toJSON(), depth + 1);
    if (value instanceof String || value instanceof Number || value instanceof Boolean) return plain(value.valueOf());
    if (isArray(value) || value instanceof Set) return Array.from(value, (item) => plain(item, depth + 1));
    const entries = value instanceof Map ? [...value] : Object.entries(value).filter((each) => each[1] !== undefined);
    return Object.fromEntries(entries.map(([key, item]) => [key, plain(item, depth + 1)]));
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
    let object = wrapped.get(handle);
    if (!object) {
      object = Object.create(classes[className].prototype);
      object[HANDLE] = handle;
      wrapped.set(handle, object);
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

  for (const name of description.classes) {
    classes[name] = { [name]: class {} }[name];
    classes[name].prototype.toString = () => `[object ${name}]`;
  }
  description.members.forEach(([owner, name, result, property, objectAt], number) => {
    const key = String(number);
    const convert = importer(result);
    const exported = owner === "Logger" ? show : plain;
    const prototype = classes[owner].prototype;
    prototype[name] = function (...values) {
      for (let i = 0; i < values.length; i++) {
        const value = values[i];
        const type = typeof value;
        if (type === "string" || (type === "number" && value - value === 0 && exported === plain)) continue;
        values[i] = (objectAt.includes(i) && value?.[HANDLE]) || exported(value);
      }
      const value = unwrap(callPython(key, this[HANDLE], ...values));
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
  });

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

  const verdict = (result) => (result === undefined || result === null ? null : Boolean(result));

  Object.defineProperty(globalThis, "__stepwell", {
    value: {
      HANDLE,
      RealDate,
      classes,
      wrap,
      request: (...values) => unwrap(callPython(...values)),
      show,
      python: (name, ...values) => unwrap(callPython(name, ...values.map((value) => plain(value)))),
      shiftClock: (seconds) => void (clockShift = seconds),
      enter(entry, job, step, ok) {
        wrapped.clear();
        const both = [wrap("Job", job), wrap("Step", step)];
        const result = job ? entry(both[0], both[1], ok) : entry(both[1]);
        if (result === undefined) return null;
        if (/Generator$/.test(result?.[Symbol.toStringTag])) throw new TypeError(`${entry.name} is a generator, so it never runs`);
        if (!(result instanceof Promise)) return verdict(result);
        pending = "pending";
        result.then((value) => void (pending = verdict(value)));
        return "pending";
      },
      settled: () => pending,
      serve() {
        for (let result, code; (code = unwrap(callPython("next_call", result))) !== null; ) result = globalEval(code);
      },
    },
  });
})
