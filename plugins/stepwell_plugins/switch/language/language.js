// What translated code calls on: operators, classes, and globals that last for one invocation.
(function () {
  "use strict";
  const { python } = __stepwell;
  const { create, defineProperty, getOwnPropertyNames, keys, setPrototypeOf } = Object;
  const { parse } = JSON;
  const { isInteger } = Number;
  const scripts = [];
  const constructing = [];
  const classes = new WeakMap();
  let builtIn;
  let forgetGlobals;
  let lastThrown;

  const rounded = (value) => (typeof value === "number" && !isInteger(value) ? +value.toPrecision(16) : value);

  function add(left, right) {
    if (typeof left === "string") return left + rounded(right);
    return typeof right === "string" ? rounded(left) + right : left + right;
  }

  // Each + copies its text, so `report + a + b` joins the short pieces first.
  function addAll(terms) {
    if (typeof terms[0] !== "string") return terms.reduce(add);
    let rest = "";
    for (let i = 1; i < terms.length; i++) rest += rounded(terms[i]);
    return terms[0] + rest;
  }

  function lazily(holder, name, make) {
    const set = (value) => defineProperty(holder, name, { value, writable: true, enumerable: true })[name];
    defineProperty(holder, name, { configurable: true, get: () => set(make()), set });
  }

  // `members` runs once for each instance, which is how methods see its fields by bare name.
  function defineClass(name, members, baseOf) {
    const statics = create(null);
    const legacyClass = function (...values) {
      const instance = new.target ? create(legacyClass.prototype) : constructing.at(-1);
      if (!instance) throw new TypeError(`write \`new ${name}\` to make one`);
      if (new.target) classes.set(instance, furnish(instance, new Map()));
      constructing.push(instance); // a constructor calls that of its base class by name
      try {
        classes.get(instance).get(name)?.apply(instance, values);
      } finally {
        constructing.pop();
      }
      return instance;
    };

    function furnish(instance, constructors) {
      const base = baseOf();
      if (base) {
        const inherited = classes.get(base);
        if (!inherited) throw new TypeError(`class ${name} can only extend a class of the script`);
        setPrototypeOf(legacyClass.prototype, base.prototype);
        setPrototypeOf(statics, inherited.statics);
        inherited.furnish(instance, constructors);
      }
      const own = members.call(instance, statics).filter(([, isStatic]) => !isStatic);
      for (const [kind, , member, value] of own) {
        if (kind === "field") instance[member] = undefined;
        else if (member === name) constructors.set(name, value);
        else defineProperty(instance, member, { value, writable: true, configurable: true });
      }
      for (const [kind, , member, value] of own) if (kind === "field") instance[member] = value();
      return constructors;
    }

    for (const [kind, isStatic, member, value] of members.call(create(null), statics)) {
      if (!isStatic) continue;
      lazily(statics, member, kind === "field" ? value : () => value);
      defineProperty(legacyClass, member, { get: () => statics[member], set: (to) => (statics[member] = to) });
    }
    classes.set(legacyClass, { furnish, statics });
    return legacyClass;
  }

  function isJson(text) {
    try {
      return typeof parse(text) === "object";
    } catch {
      return false;
    }
  }

  const { Map } = globalThis; // scripts get another class by that name
  defineProperty(globalThis, "__switch", {
    value: {
      rounded,
      add,
      addAll,
      addend: (target, value) => (typeof target === "string" ? rounded(value) : value),
      equal: (left, right) =>
        typeof left === "string" && (typeof right === "number" || typeof right === "boolean")
          ? left === "" + rounded(right)
          : left == right,
      is: (value, type) => value !== null && value !== undefined && Object(value) instanceof type,
      keys: (object) => (object === null || object === undefined ? [] : keys(object).sort()),
      defaultOf(typeOf) {
        try {
          const made = new (typeOf())();
          return made instanceof String || made instanceof Number || made instanceof Boolean ? made.valueOf() : made;
        } catch {
          return undefined; // a type is never checked, and may be any word
        }
      },
      defineClass,
      // Scripts from before JSON.parse read JSON with eval.
      translate: (text) => (typeof text !== "string" ? text : isJson(text) ? `(${text})` : python("translate", text)),
      thrown(value) {
        lastThrown = { value, stack: new Error().stack };
        return value;
      },
      // Gives an uncaught error its place, also within evaluated text, which the engine calls <input>.
      placed(action) {
        try {
          return action();
        } catch (thrown) {
          if (thrown === null) throw thrown; // out of memory
          const error = thrown instanceof Error ? thrown : new Error(__stepwell.show(thrown));
          if (error !== thrown && lastThrown?.value === thrown) error.stack = lastThrown.stack;
          const line = /<input>:(\d+)/.exec(`${error.stack}`.split("at placed ")[0])?.[1];
          if (line) error.message += ` (line ${line} of the text given to eval)`;
          throw error;
        }
      },
      addScript: (script) => void scripts.push(script),
      share(variables) {
        for (const [name, get, set] of variables) {
          if (!builtIn.has(name)) defineProperty(globalThis, name, { get, set, configurable: true });
        }
      },
      start() {
        builtIn ??= new Set(getOwnPropertyNames(globalThis));
        (forgetGlobals ??= __stepwell.rememberGlobals())();
        globalThis.persistent = {};
        for (const script of scripts) script.call(globalThis);
      },
    },
  });
})();
