"""A jar that was compiled against JS7 links by descriptor, so ours must be JS7's to the letter."""

import re
import subprocess

import pytest

from stepwell_plugins.java import jdk

pytestmark = pytest.mark.java

PACKAGES = {
    "java.lang": "String Object Integer Throwable Class Exception",
    "java.lang.reflect": "Field Type",
    "java.util": "List Map Collection Iterator",
    "java.io": "PrintWriter",
    "java.nio.file": "Path",
    "java.nio.charset": "Charset",
    "js7.base.problem": "Problem",
    "js7.launcher.forjava.internal": "BlockingInternalJob",
    "com.sos.commons.exception": "SOSException ISOSRequiredArgumentMissingException",
    "com.sos.commons.credentialstore": "CredentialStoreArguments",
    "com.sos.commons.util.arguments.base": "SOSArgument ASOSArguments",
    "com.sos.commons.util.loggers.base": "ISOSLogger",
    "com.sos.js7.job.exception": """JobException JobArgumentException JobRequiredArgumentMissingException
        JobProblemException""",
}
NAMES = {name: f"{package}.{name}" for package, names in PACKAGES.items() for name in names.split()} | {
    "Mode": "com.sos.commons.util.arguments.base.SOSArgument$DisplayMode",
    "OldMode": "com.sos.commons.util.common.SOSArgumentHelper$DisplayMode",
    "OldArgument": "com.sos.commons.util.common.SOSArgument",
    "OldArguments": "com.sos.commons.util.common.ASOSArguments",
    "OldLogger": "com.sos.commons.util.common.logger.ISOSLogger",
    "Context": "js7.launcher.forjava.internal.BlockingInternalJob$JobContext",
    "Step": "com.sos.js7.job.OrderProcessStep",
    "Values": "com.sos.js7.job.JobArgumentValueIterator",
}
VIEWS = """AllArguments UndeclaredArguments OrderArguments JobArguments JobResourcesArguments LastSucceededOutcomes
    LastFailedOutcomes AssignedArgumentsFromOrder AssignedArgumentsFromOrderPreparation AssignedArgumentsFromJob"""
LOGGER = """void {info,debug,trace,warn,error}(Object); void {info,debug,trace,warn,error}(String, Object[]);
    void {warn,error}(String, Throwable); void error(Throwable); boolean {isDebugEnabled,isTraceEnabled}()"""
MEMBERS = {
    "Job": """is BlockingInternalJob; new(); new(Context); String OPERATION_CANCEL_KILL;
        JobEnvironment getJobEnvironment();
        void {processOrder,onProcessOrderCanceled,onOrderProcessCancel,cancelProcessOrder}(Step);
        void {onStart,onStop,stop}(); JobArguments {beforeCreateJobArguments,onCreateJobArguments}(List, Step);
        void setJobEnvironment(JobEnvironment); Class getJobArgumensClass();
        JobArguments createDeclaredJobArguments(List, Step, JobArguments);
        JobArguments setDeclaredJobArguments(List, JobArguments, Map, Step);
        void setDeclaredJobArgument(Map, JobArgument, Field, Step)""",
    "JobArguments": """new(); new(ASOSArguments[]); new(OldArguments[]); JobArgument {getLogLevel,getMockLevel}();
        void {setDynamicArguments,setDynamicArgumentFields}(List);
        List {getDynamicArguments,getDynamicArgumentFields}();
        boolean {hasDynamicArguments,hasDynamicArgumentFields}(); Map getIncludedArguments()""",
    "JobArgument": """is SOSArgument; is OldArgument; new(String); new(String, boolean); new(String, boolean, List);
        new(String, boolean, Object); new(String, boolean, Object, List); new(String, boolean, {Mode,OldMode});
        new(String, boolean, {Mode,OldMode}, List); new(String, boolean, Object, {Mode,OldMode});
        new(String, boolean, Object, {Mode,OldMode}, List); JobArgument$Type getType(); ValueSource getValueSource();
        JobArgument$ArgumentType getArgumentType(); JobArgument$ArgumentFlatType getArgumentFlatType();
        boolean {isFlat,isMap,isList,isSet,isCollection}(); void applyValue(String); void {setArgumentType,reset}();
        void setNotAcceptedValue({Object,Values}, Throwable); Values newValueIterator();
        Values newValueIterator(String);
        String toString(); String toString(boolean); List getNameAliases(); void setValueSource(ValueSource);
        void setDisplayMode(OldMode)""",
    "SOSArgument": """new(String, boolean); new(String, boolean, {Object,Mode}); new(String, boolean, Object, Mode);
        new(SOSArgument); String {getName,getDisplayValue,getDisplayValueIgnoreUnknown}();
        Object {getValue,getDefaultValue,getPayload}(); void {setValue,applyValue,setDefaultValue,setClazzType}(Object);
        boolean {isRequired,isDirty,isTrue,isEmpty}(); void {setRequired,setIsDirty}(boolean); Mode getDisplayMode();
        void setDisplayMode(Mode); void setPayload(String); Type getClazzType(); void setClazzType(Type)""",
    "OldArgument": """new(String, boolean); new(String, boolean, {Object,OldMode});
        new(String, boolean, Object, OldMode)""",
    "Mode": "Mode {NONE,MASKED,UNMASKED,UNKNOWN}; String getValue()",
    "OldMode": "OldMode {NONE,MASKED,UNMASKED,UNKNOWN}; String getValue()",
    "JobArguments$LogLevel": "JobArguments$LogLevel {INFO,DEBUG,TRACE,WARN,ERROR}",
    "JobArguments$MockLevel": "JobArguments$MockLevel {OFF,INFO,ERROR}",
    "JobArgument$Scope": "JobArgument$Scope {ALL,ORDER_PREPARATION}",
    "Step": f"""OrderProcessStepLogger getLogger(); OrderProcessStepOutcome getOutcome();
        JobArguments getDeclaredArguments(); String get{{ControllerId,OrderId,JobInstructionLabel,AgentId,JobName}}();
        String getWorkflow{{Path,Name,VersionId,Position}}(); String get{{,Declared}}ArgumentValueAsString(String);
        Object get{{,Declared,PreAssigned}}ArgumentValue(String); Object getCancelableResource();
        JobArgument getDeclaredArgument(String); List getAllDeclaredArguments();
        List getAssignedArgumentsFrom{{Order,OrderPreparation,Job}}(); Map getAllArguments();
        Map getAllArguments(JobArgument$Type); Map get{{{",".join(VIEWS.split())}}}AsName{{,String}}ValueMap();
        Map getAllArgumentsAsNameValueStringMap(); Map getJobResourcesArgumentsAsNameDetailValueMap();
        Map getLast{{,Succeeded,Failed}}Outcomes(); Map {{getJobResourcesEnv,getCancelableResources}}();
        PrintWriter {{getOut,getErr}}(); void setCancelableResource(Object); void addCancelableResource(String, Object);
        void executeJob(Class); void executeJob(Class, {{Map,JobArgument[],Collection}});
        ASOSArguments getIncludedArguments({{Class,String}})""",
    "ISOSLogger": LOGGER,
    "OrderProcessStepLogger": f"is ISOSLogger; is OldLogger; {LOGGER}",
    "OrderProcessStepOutcome": """Integer getReturnCode(); void setReturnCode(Integer);
        void putVariable(String, Object);
        void putVariable(OrderProcessStepOutcomeVariable); void putVariables(Map); Map getVariables();
        String getMessage(); void {setMessage,setFailed}(String); void setFailed(); boolean isFailed()""",
    "OrderProcessStepOutcomeVariable": "new(String); String getName(); Object getValue(); void setValue(Object)",
    "DetailValue": "Object getValue(); String getSource()",
    "JobEnvironment": """JobArguments getDeclaredArguments(); Map getAllArgumentsAsNameValueMap();
        Charset getSystemEncoding(); String getJobKey()""",
    "ValueSource": """String getSource();
        boolean isType{JAVA,Order,JobNode,OrderOrNode,OrderPreparation,Job,JobArgument,JobResource}()""",
    "ValueSource$ValueSourceType": "String {getHeader,getTitle}()",
    "Values": "is Iterator; Object {current,next}(); String {nextWithoutPrefix,getArgumentName}(); void set(Object)",
    "ASOSArguments": """List {getArgumentFields,getArguments,getIncludedArgumentsIfNotNull}(); String getIdentifier();
        void applyDefaultIfNull{,Quietly}(); void setArguments(List)""",
    "CredentialStoreArguments": "is ASOSArguments; is OldArguments; new()",
    "JobHelper": """Path getAgent{Home,ConfigDir,WorkDir,LibDir,PrivateConfFile,HibernateFile}();
        Integer DEFAULT_RETURN_CODE_{SUCCEEDED,FAILED}; String NAMED_NAME_RETURN_CODE;
        String ENV_NAME_AGENT_{HOME,CONFIG_DIR,WORK_DIR};
        String VAR_NAME_{CONTROLLER_ID,ORDER_ID,WORKFLOW_PATH,WORKFLOW_POSITION,JOB_INSTRUCTION_LABEL,JOB_NAME};
        List getJobArgumentFields(JobArguments); Map asNameValueMap({Map,List});
        Map asName{,String}ValueMapFromMapWithDetailValue(Map);
        Map asNameStringValueMap{,FromMapWithObjectValue}(Map)""",
    "SOSException": """is Exception; new(); new({String,Throwable}); new(String, Throwable);
        new(String, Throwable, boolean, boolean)""",
    "JobException": "is SOSException; new(String); new(String, Throwable)",
    "JobArgumentException": "is JobException; new(String); new({String,Values}, Throwable)",
    "JobRequiredArgumentMissingException": """is JobArgumentException; is ISOSRequiredArgumentMissingException;
        new(String); new(String, String); String getArgumentName()""",
    "JobProblemException": "is SOSException; new(Problem)",
}


def full_name(name):
    return NAMES.get(name, f"com.sos.js7.job.{name}")


def descriptor(name):
    if name.endswith("[]"):
        return "[" + descriptor(name[:-2])
    return {"void": "V", "boolean": "Z"}.get(name) or f"L{full_name(name).replace('.', '/')};"


def written_out(text):
    if not (choice := re.search(r"\{(.*?)\}", text)):
        return [text.strip()]
    return [each for part in choice[1].split(",") for each in written_out(text.replace(choice[0], part, 1))]


def as_linked(member):
    result, name, parameters = re.fullmatch(r"(?:(\S+) )?([\w$]+)(?:\((.*)\))?", member).groups()
    if result == "is":
        return "is", full_name(name)
    if parameters is None:
        return name, descriptor(result)
    return name, f"({''.join(map(descriptor, filter(None, parameters.split(', '))))}){descriptor(result or 'void')}"


def members_by_class(jar):
    """What javap finds, with what each class inherits from our own."""
    names = [*map(full_name, MEMBERS), *map(full_name, ("ArgumentViews", "OldArguments", "OldLogger"))]
    command = [jdk.find().home / "bin/javap", "-protected", "-s", "-cp", jar, *names]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    while (plain := re.sub(r"<[^<>]*>", "", listing)) != listing:
        listing = plain
    own = {}
    for name, parents, body in re.findall(r"(?ms)^[\w ]*?(?:class|interface) (\S+)(.*?) \{$(.*?)^\}", listing):
        found = re.findall(r"([\w.$]+)(?:\(.*\).*)?;\n +descriptor: (\S+)", body)
        own[name] = {("new" if member == name else member, linked) for member, linked in found}
        own[name] |= {("is", parent) for parent in re.findall(r"\w+\.[\w.$]+", parents)}

    def inherited(name):
        parents = (linked for member, linked in own.get(name, ()) if member == "is")
        return own.get(name, set()).union(
            *({each for each in inherited(parent) if each[0] != "new"} for parent in parents)
        )

    return {name: inherited(name) for name in own}


def test_descriptors(project):
    found = members_by_class(project.cli("classpath").stdout.strip())
    wanted = [
        (name, each) for name, listed in MEMBERS.items() for text in listed.split(";") for each in written_out(text)
    ]
    assert len(wanted) == 304
    assert [(name, each) for name, each in wanted if as_linked(each) not in found[full_name(name)]] == []
    # With one, plain text would be taken for a format.
    assert as_linked("void info(String)") not in found[full_name("OrderProcessStepLogger")]
