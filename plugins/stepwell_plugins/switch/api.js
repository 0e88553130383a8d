// What the API's classes have in addition for legacy scripts, and the way in for entry points.
(function (s, hidden) {
  "use strict";
  const { Job, Connection } = __stepwell.classes;
  const { placed, rounded, start, translate } = __switch;

  // Legacy converts any argument to the text that a function wants.
  function convert(name, position, change) {
    const original = Job.prototype[name];
    Job.prototype[name] = function (...values) {
      if (values[position] !== undefined && values[position] !== null) values[position] = change(values[position]);
      return original.apply(this, values);
    };
  }
  const asText = (value) => `${rounded(value)}`;
  const asPath = (value) => hidden.path(`${value}`);
  for (const name of ["setEmailBody", "appendEmailBody", "setJobState", "fail", "failAndRetry", "failProcess"]) {
    convert(name, 0, asText);
  }
  for (const name of ["setPrivateData", "log"]) convert(name, 1, asText);
  for (const name of ["sendToNull", "sendToSingle", "sendToFilter"]) convert(name, 0, asPath);
  for (const name of ["sendTo", "sendToData", "sendToLog", "sendToFolderFilter"]) convert(name, 1, asPath);
  for (const name of ["String", "Number", "Boolean", "Date"]) {
    const original = Job.prototype[`getVariableAs${name}`];
    Job.prototype[`getVariableAs${name}`] = function (variable, element) {
      return original.call(this, variable, element ? hidden.step() : null);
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
      return Array.isArray(result) ? result.map(asText) : result === undefined || result === null ? "" : asText(result);
    },
  });
})
