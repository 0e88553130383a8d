// The `js7` object of a JavaScript job. The step itself is a Python object behind a proxy.
(function (host) {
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
  Object.assign(globalThis, host.packages);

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

  let job, step;
  Object.defineProperty(globalThis, "__js7", {
    value: {
      create(JobClass) {
        job = new JobClass();
        job.setJobEnvironment(host.environment);
        for (const member of Object.values(job.getDeclaredArguments() ?? {})) {
          if (member instanceof JobArgument) {
            const { name, required, defaultValue, displayMode, type } = member;
            host.declare(name, required, defaultValue, displayMode, !type || __stepwell.isProxy(type) ? type : type.name);
          } else if (Array.isArray(member)) {
            member.forEach((group) => host.include(String(group)));
          }
        }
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
        return job.processOrder(step);
      },
      cancel: () => void (step && job.onProcessOrderCanceled(step)),
    },
  });
})
