// What the API's classes have in addition for legacy scripts, and the way in for entry points.
(function (s, hidden) {
  "use strict";
  const { Job, Connection } = __stepwell.classes;
  const { placed, rounded, start, translate } = __switch;

  // Legacy converts any argument to the type that a function wants.
  function convert(names, position, change) {
    for (const name of names) {
      const original = Job.prototype[name];
      Job.prototype[name] = function (...values) {
        if (position < values.length) values[position] = change(values[position]);
        return original.apply(this, values);
      };
    }
  }
  const { getPath } = Job.prototype;
  let ownPath; // needs no mapping, which saves most sends a call to Python
  Job.prototype.getPath = function () {
    return (ownPath = getPath.call(this));
  };
  const asText = (value) => `${rounded(value ?? "")}`;
  const asPath = (value) => (value === ownPath || value === undefined || value === null ? value : hidden.path(`${value}`));
  const failures = ["fail", "failAndRetry", "failRetry", "failProcess"];
  convert(["setEmailBody", "appendEmailBody", "setJobState", "setUserName", "setUserFullName", "setUserEmail"], 0, asText);
  convert(["createDataset", "getDataset", ...failures], 0, asText);
  convert(["setPrivateData", "log"], 1, asText);
  const asExtra = (value) => (typeof value === "object" && value !== null ? asText(value) : value);
  convert(failures, 1, asExtra);
  convert(["log"], 2, asExtra);
  convert(["setAutoComplete", "getEmbeddedDataset"], 0, Boolean);
  convert(["createPathWithName", "createPathWithExtension"], 1, Boolean);
  convert(["sendToNull", "sendToSingle", "sendToFilter"], 0, asPath);
  convert(["sendTo", "sendToData", "sendToLog", "sendToFolderFilter"], 1, asPath);
  for (const name of ["String", "Number", "Boolean", "Date"]) {
    const original = Job.prototype[`getVariableAs${name}`];
    Job.prototype[`getVariableAs${name}`] = function (variable, element) {
      return original.call(this, asText(variable), element ? hidden.step() : null);
    };
  }

  Connection.prototype.getFolderName = Connection.prototype.getElement;
  for (const name of hidden.propertyFunctions) {
    Connection.prototype[name] = function (...values) {
      return hidden.propertiesOf(this)[name](...values);
    };
  }

  const nativeAt = Array.prototype.at;
  Array.prototype.at = function (index) {
    return nativeAt.call(this, index) ?? null;
  };

  const evaluate = new Function("s", "job", "return eval(arguments[2])");
  Object.assign(__switch, {
    enter: (afresh, name, ...values) =>
      placed(() => {
        if (afresh) start();
        return Boolean(globalThis[name](s, ...values));
      }),
    expression(program, job) {
      const result = evaluate(s, job, translate(program));
      return Array.isArray(result) ? result.map(asText) : asText(result);
    },
  });
})
