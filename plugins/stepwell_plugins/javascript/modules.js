// CommonJS and ES modules. The host has read them all, and has noted where each specifier leads.
Object.defineProperty(globalThis, "__modules", {
  value: (function () {
    "use strict";
    const definitions = new Map();
    const loaded = new Map();
    const ENTRIES = ["run", "before", "after", "tick"];

    const live = (target, name, get) => Object.defineProperty(target, name, { get, enumerable: true });

    function requireWith(links) {
      return function require(specifier) {
        if (!Object.hasOwn(links, specifier)) {
          throw new Error(`cannot load '${specifier}': require takes a name that is written out, in quotes`);
        }
        if (links[specifier].refusal) throw new Error(links[specifier].refusal);
        return load(links[specifier].module);
      };
    }

    // What the import and export statements of one module have been turned into.
    function linker(exports, imported, require) {
      function member(specifier, name) {
        const other = require(specifier);
        if (name === "*" || (name === "default" && !other?.__esModule)) return () => other;
        if (!(name in Object(other))) throw new SyntaxError(`'${specifier}' does not export '${name}'`);
        return () => other[name];
      }
      return {
        load: require,
        take: (local, specifier, name) => live(imported, local, member(specifier, name)),
        give: (name, get) => live(exports, name, get),
        pass: (outer, specifier, name) => live(exports, outer, member(specifier, name)),
        passAll(specifier) {
          const other = require(specifier);
          for (const name of Object.keys(other)) {
            if (name !== "default" && !Object.hasOwn(exports, name)) live(exports, name, () => other[name]);
          }
        },
      };
    }

    function load(name) {
      if (loaded.has(name)) return loaded.get(name).exports;
      const { links, isEs, body } = definitions.get(name);
      const module = { exports: {} };
      const require = requireWith(links);
      loaded.set(name, module);
      try {
        if (isEs) {
          const imported = Object.create(null);
          Object.defineProperty(module.exports, "__esModule", { value: true });
          body(imported, require)(linker(module.exports, imported, require));
        } else {
          body.call(module.exports, module.exports, require, module, globalThis);
        }
      } catch (error) {
        loaded.delete(name);
        throw error;
      }
      return module.exports;
    }

    return {
      define: (name, links, isEs, body) => void definitions.set(name, { links, isEs, body }),
      offer: (links) => void (globalThis.require = requireWith(links)),
      start(name) {
        const exports = load(name);
        for (const entry of ENTRIES) if (exports[entry]) globalThis[entry] = exports[entry];
      },
    };
  })(),
});
