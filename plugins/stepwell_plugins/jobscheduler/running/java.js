// The globals through which Rhino and Nashorn reach Java. `names` are those in the script that could be a class's.
(function (findClass, names) {
  for (const root of ["java", "javax", "com", "org", "net", "edu"]) globalThis[root] = Packages[root];
  globalThis.Java = { type: findClass, from: (items) => Array.from(items), to: (items) => items };
  globalThis.importPackage = globalThis.importClass = function (...imported) {
    const importer = new JavaImporter(...imported);
    for (const name of names) {
      if (!(name in globalThis) && name in importer) globalThis[name] = importer[name];
    }
  };
  globalThis.load = function (file) {
    if (file !== "nashorn:mozilla_compat.js") throw new Error(`load("${file}") is not supported; use <include>`);
  };
})
