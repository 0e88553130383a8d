// The `js7` object of a JavaScript job. The step itself is a Python object behind a proxy.
(function () {
  "use strict";
  const constants = (...names) => Object.freeze(Object.fromEntries(names.map((name) => [name, name])));

  class JobArgument {
    constructor(name, required = false, defaultValue = null, displayMode = "UNMASKED", type = null) {
      Object.assign(this, { name, required, defaultValue, displayMode, type });
    }
  }

  class Job {
    #environment = null;
    processOrder() {}
    onProcessOrderCanceled() {}
    getDeclaredArguments() { return this.declaredArguments; }
    getJobEnvironment() { return this.#environment; }
    setJobEnvironment(environment) { this.#environment = environment; }
  }

  globalThis.js7 = {
    Job,
    JobArgument,
    DisplayMode: constants("MASKED", "UNMASKED", "UNKNOWN"),
    IncludableArgument: constants("CREDENTIAL_STORE", "PROXY", "JAVA_KEY_STORE", "SSH_PROVIDER"),
  };
  globalThis.Java = { type: (name) => host.java_type(name), from: (items) => Array.from(items) };
  globalThis.print = console.log;

  // A list arrives as an array, and scripts also call it by Java's names.
  const listMethods = {
    get(index) { return this[index]; },
    size() { return this.length; },
    isEmpty() { return !this.length; },
    contains(item) { return this.includes(item); },
    add(item) { this.push(item); },
  };
  for (const [name, value] of Object.entries(listMethods)) {
    Object.defineProperty(Array.prototype, name, { value, writable: true, configurable: true });
  }

  // Returns a test of whether these properties of the object still have the values that they have now.
  function watch(object, names) {
    const values = names.map((name) => object[name]);
    return () => names.every((name, index) => Object.is(object[name], values[index]));
  }

  function watchWhole(object) {
    const names = Reflect.ownKeys(object);
    const isSame = watch(object, names);
    return () => Reflect.ownKeys(object).length === names.length && isSame();
  }

  let host, job, step, script, forgetGlobals, watches;
  Object.defineProperty(globalThis, "__js7", {
    value: {
      // `words` are those of the script: it can change no built-in that it does not name.
      keep(text, words) {
        const named = words.filter((word) => Object.hasOwn(globalThis, word));
        const objects = named.map((name) => globalThis[name]).filter((value) => value === Object(value));
        script = text;
        forgetGlobals = __stepwell.rememberGlobals();
        watches = [watch(globalThis, named), ...[Job, JobArgument, ...objects].map(watchWhole)];
      },
      // What an eval declares is either its own, or a global that can be deleted.
      rerun: () => (0, eval)(script),
      // Returns whether the last order has left no trace.
      tidy() {
        job = step = undefined;
        return watches.every((isSame) => isSame()) && forgetGlobals();
      },
      connect: (newHost) => void (host = newHost),
      create(JobClass, environment) {
        if (!(JobClass?.prototype instanceof Job)) return false;
        job = new JobClass();
        if (job.processOrder === Job.prototype.processOrder) throw new TypeError("JS7Job has no method processOrder");
        job.setJobEnvironment(environment);
        for (const member of Object.values(job.getDeclaredArguments() ?? {})) {
          if (member instanceof JobArgument) {
            const { name, required, defaultValue, displayMode, type } = member;
            host.declare(name, required, defaultValue, displayMode, !type || __stepwell.isProxy(type) ? type : type.name);
          } else if (Array.isArray(member)) {
            member.forEach((group) => host.include(String(group)));
          }
        }
        return true;
      },
      process(order) {
        // These hold the script's own objects, which Python would only get copies of.
        const cancelables = new Map();
        const own = {
          setCancelableResource: (resource) => void cancelables.set("default", resource),
          addCancelableResource: (name, resource) => void cancelables.set(name, resource),
          getCancelableResource: () => cancelables.get("default") ?? null,
          getCancelableResources: () => cancelables,
        };
        step = Object.setPrototypeOf(own, order);
        return __stepwell.verdictOn(job.processOrder(step), "processOrder");
      },
      cancel: () => void (step && job.onProcessOrderCanceled(step)),
    },
  });
})
