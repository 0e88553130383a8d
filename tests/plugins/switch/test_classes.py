"""File, Dir, Document, FileStatistics, Process and HTTP, and the file functions of `s`."""

# ruff: noqa: E501

import http.server
import json
import shutil
import threading
import zipfile

import pikepdf
import pytest

from project import Project, messages

PRELUDE = """
function hex(path) { return File.read(path, "toHex"); }
function filled(name, text, codec) { File.write(tmp + "/" + name, text, codec); return tmp + "/" + name; }
function opened(path, mode, codec) { var f = new File(path, codec); f.open(mode); return f; }
function tree() { filled("b.TXT", "22"); filled("a.txt", "1"); filled(".h", ""); new Dir(tmp).mkdirs("d/e"); return new Dir(tmp); }
function xml(text) { return new Document(filled("d.xml", text)); }
function saved(doc) { doc.save(tmp + "/out.xml"); return File.read(tmp + "/out.xml").split("\\n")[1]; }
"""

CASES = {
    # File
    "var f = new File(filled('a.b.txt', 'abc')); return [f.name, f.baseName, f.extension, f.size, f.exists, f.path == tmp];": (
        "a.b.txt,a.b,txt,3,true,true"
    ),
    "var f = new File(filled('a', '')); return [f.readable, f.writable, f.hidden, f.symLink, f.lastModified is Date];": (
        "true,true,false,,true"
    ),
    "[File.exists(tmp + '/no'), File.isDir(tmp), File.isFile(tmp), File.isType('a.PDF', 'pdf'), File.exists('')]": (
        "false,true,false,true,false"
    ),
    "File.read(tmp + '/no')": "throws /no: No such file",
    "File.remove(tmp + '/no')": "throws there is no file",
    "var p = filled('a', 'old'), f = opened(p, File.Append); f.writeLine(1.5); f.close(); return File.read(p);": "old1.5\n",
    "var p = filled('a', 'old'), f = opened(p, File.WriteOnly); f.writeByte(65); f.close(); return File.read(p);": "A",
    "var p = filled('a', 'old'), f = opened(p, File.ReadWrite); f.write('g'); f.close(); return File.read(p);": "gld",
    "var f = opened(filled('a', 'x\\r\\n\\ny'), File.ReadOnly), r = []; while (!f.eof) r.push(f.readLine()); return r;": (
        "x\r\n,\n,y"
    ),
    "opened(filled('a', 'x\\r\\n\\ny\\n'), File.ReadOnly).readLines()": "x,y",
    "opened(filled('a', '\\u010a\\nb', 'UTF-16BE'), File.ReadOnly).readLine()": "\u010a\n",
    "opened(filled('a', 'A'), File.ReadOnly).readByte()": "65",
    "new File(tmp + '/a').write('x')": "throws is not open",
    "['latin1', 'UTF-8BOM', 'UTF-16LE', 'Apple Roman', 'ISO 8859-5'].map(c => hex(filled('a', 'ü', c)))": (
        "FC,EFBBBFC3BC,FFFEFC00,9F,3F"
    ),
    "['UTF-8BOM', 'UTF-16', 'UTF-16BE', 'Windows-1252'].map(c => File.read(filled('a', 'ü', c)))": "ü,ü,ü,?",
    "File.read(filled('a', 'aGk=', 'fromBase64')) + new ByteArray('hi', 'UTF-8').toString('toBase64')": "hiaGk=",
    "File.read(filled('a', ''), 'UTF8X')": "throws did you mean 'UTF-8'",
    "File.write(tmp + '\\\\w.txt', 'x'); return File.read(tmp + '/w.txt');": "x",
    "File.read('C:\\\\Rates\\\\eur.txt')": "1.1",
    "File.read('D:\\\\other.txt')": "throws --map-path",
    "File.read(outside + '/secret.txt')": "throws --allow-read",
    "File.exists(outside + '/secret.txt')": "throws --allow-read",
    "File.write('C:/Rates/new.txt', 'x')": "throws --allow-write",
    "s.copy(outside + '/secret.txt', tmp + '/s')": "throws --allow-read",
    # Dir
    "tree().entryList('*', Dir.Files, Dir.Name)": "a.txt,b.TXT",
    "tree().entryList('*', Dir.Dirs, Dir.Name)": ".,..,d",
    "tree().entryList('*', Dir.All | Dir.Hidden | Dir.NoDotAndDotDot, Dir.DirsFirst)": "d,.h,a.txt,b.TXT",
    "[tree().entryList('*.txt', Dir.Files, Dir.Size), tree().entryList('a*;b*', Dir.Files, Dir.Reversed)]": (
        "b.TXT,a.txt,b.TXT,a.txt"
    ),
    "new Dir(tmp + '/no').entryList('*').length": "0",
    "var d = tree(); d.cd('d/e'); d.cdUp(); return [d.name, d.exists, d.absPath == tmp + '/d', d.fileExists('e')];": (
        "d,true,true,true"
    ),
    "tree().cd('no')": "throws there is no folder",
    "tree().mkdir('d')": "throws File exists",
    "tree().rmdir('d')": "throws is not empty",
    "var d = tree(); d.rmdirs('d'); d.remove('a.txt'); d.rename('b.TXT', 'c'); return d.entryList('?', Dir.Files);": "c",
    "tree().rename('a.txt', 'b.TXT')": "throws is there already",
    "tree().setCurrent(); return File.read('a.txt') + (Dir.current == tmp);": "1true",
    "Dir.cleanDirPath('a//b\\\\..\\\\c/')": "a/c",
    # Copying and archives
    "tree(); var to = s.createPathWithName('c', true); return [s.copy(tmp, to), File.isDir(to + '/d/e'), File.read(to + '/a.txt')];": (
        "true,true,1"
    ),
    "[s.copy(tmp + '/no', tmp + '/b'), s.copy(tmp, tmp + '/inside'), s.unarchive(filled('z', 'text'), tmp)]": (
        "false,false,false"
    ),
    "var a = filled('a', '1'), b = filled('b', '2'); return [s.move(a, b), s.move(a, b, true), File.exists(a), File.read(b)];": (
        "false,true,false,1"
    ),
    """tree(); var zip = s.createPathWithName('z.zip'), to = s.createPathWithName('to');
    s.archive(tmp + '/d', zip, '', false, false); s.archive(tmp + '/a.txt', zip, '', true, false);
    s.archive(filled('a.txt', 'new'), zip, '', true, false);
    return [s.unarchive(zip, to), File.isDir(to + '/d/e'), File.read(to + '/a.txt')];""": "true,true,new",
    "s.archive(tmp, tmp + '.zip', 'secret')": "throws password",
    "[s.unarchive('C:/Rates/climbs.zip', tmp + '/to'), File.exists(tmp + '/up.txt')]": "false,false",
    # FileStatistics
    "var f = new FileStatistics('C:/Rates/two.pdf'); return [f.getNumber('NumberOfPages'), f.getNumber('TrimBoxWidth')];": (
        "2,200"
    ),
    "tree(); var f = s.createFileStatistics(tmp); return [f.isFolder(), f.getFileCount(), f.getByteCount()];": "true,3,3",
    "var f = new FileStatistics(tmp + '/no'); return [f.isFile(), f.getNumber('NumberOfPages') === null];": "false,true",
    # Document
    "[xml('<a>').isWellFormed(), xml('<a/>').isWellFormed(), new Document(tmp + '/no').isWellFormed()]": "false,true,false",
    "xml('<a>\\n</b>').evalToString('/a')": "throws d.xml:2",
    """var d = xml('<o xmlns="urn:x"><i n="1">2</i><i n="3">4</i></o>'), items = d.evalToNodes('dn:o/dn:i', d.createDefaultMap());
    return [items.length, items.at(1).evalToString('@n'), items.getItem(2), d.evalToNumber('sum(//dn:i)'), d.evalToNumber('/no')];""": (
        "2,3,,6,NaN"
    ),
    """var root = xml('<a k="v">\\n <b>t</b>\\n <!--c--> </a>').getDocumentElement(), b = root.getFirstChild();
    return [root.getChildNodes().getCount(), b.getBaseName(), b.getFirstChild().getValue(), b.getParentNode() == root,
        b.getNextSibling().isCommentNode(), root.getAttributeValue('k'), root.getAttributes().at(0).getName()];""": (
        "2,b,t,true,true,v,k"
    ),
    """var d = new Document(), root = d.createElement('r'), c = d.createElement('c', null); d.setDocumentElement(root);
    root.appendChild(d.createText(['<', 2])); root.appendChild(c); c.addAttribute('k', null, '"&');
    var n = root.getChildNodes().length; root.appendChild(d.createText('z')); return saved(d) + n + root.getChildNodes().length;""": (
        '<r>&lt;,2<c k="&quot;&amp;"/>z</r>23'
    ),
    """var d = xml('<a>1<b/>2<c/>3</a>'), a = d.getDocumentElement(); a.removeChild(d.evalToNode('//b'));
    a.insertBefore(d.createElement('n'), d.evalToNode('//c')); a.replaceChild(d.createText('4'), a.getLastChild()); return saved(d);""": (
        "<a>12<n/><c/>4</a>"
    ),
    """var d = new Document(), m = d.createEmptyMap(); m.put('p', 'urn:p'); m.put('q', 'urn:q'); var e = d.createElement('p:e', m);
    d.setDocumentElement(e); e.addAttribute('q:k', m, 1); return saved(d);""": '<p:e xmlns:p="urn:p" xmlns:q="urn:q" q:k="1"/>',
    """var seen = [], texts = ['<a/>', '<a> </a>', '<a>1<b/> <!--c-->2<p:d xmlns:p="urn:p"/> </a>', '<a> <b/><c/>3</a>'];
    for (var i = 0; i < texts.length; i++) {
        var a = xml(texts[i]).getDocumentElement(), all = a.getChildNodes(), listed = [], forth = [], back = [];
        var show = function (node) { return node.getParentNode() == a ? node.getName() + node.getValue() : '?'; };
        for (var j = 0; j < all.length; j++) listed.push(show(all.at(j)));
        for (var node = a.getFirstChild(); node; node = node.getNextSibling()) forth.push(show(node));
        for (var node = a.getLastChild(); node; node = node.getPreviousSibling()) back.unshift(show(node));
        seen.push('' + listed == '' + forth && '' + listed == '' + back && listed.length == back.length ? listed : 'differ');
    } return seen.join('|');""": "| |1,b,c,2,p:d|b,c,3",
    "var d = xml('<a><b/></a>'); return d.evalToNode('//b').appendChild(d.getDocumentElement());": "throws inside itself",
    """var set = job.createDataset('XML'); File.write(set.getPath(), '<a><b>1</b></a>');
    return set.evalToNodes('//b').getItem(0).evalToString('.') + new Document(set).evalToString('/a');""": "11",
    # Without the grants
    "Process.execute('true')": "throws --allow-exec",
    "var h = new HTTP(); h.url = 'http://127.0.0.1/'; h.get(); return h.statusCode;": "throws --allow-net",
}


@pytest.fixture(scope="module")
def results(results_of, tmp_path_factory):
    rates, outside = Project(tmp_path_factory.mktemp("rates")), Project(tmp_path_factory.mktemp("outside"))
    rates.write("eur.txt", "1.1")
    outside.write("secret.txt", "x")
    with zipfile.ZipFile(rates.root / "climbs.zip", "w") as archive:
        archive.writestr("../up.txt", "x")
    with pikepdf.new() as pdf:
        for _ in range(2):
            pdf.add_blank_page(page_size=(200, 300))
        pdf.save(rates.root / "two.pdf")
    options = ("--allow-read", rates.root, "--map-path", rf"c:\rates={rates.root}")
    return results_of(CASES, *options, prelude=f"{PRELUDE}var outside = '{outside.root}';")


@pytest.mark.parametrize("piece", CASES, ids=lambda piece: piece[:60])
def test_result(results, agrees, piece):
    agrees(results[piece], CASES[piece])


def test_changing_the_payload_and_leaving_the_file_open(project):
    project.write(
        "s.js",
        """
        function jobArrived(s, job) {
            var file = new File(job.getPath());
            file.open(File.WriteOnly | File.Append);
            file.write(File.read(job.getPath()) + "!");
            job.sendToSingle(job.getPath());
        }""",
    )
    result = project.succeed("s.js", "--file", project.write("a.txt", b"\xfc"), "--out", "out")
    assert (project.root / "out/success/a.txt").read_bytes() == b"\xfc?!"
    assert (project.root / "a.txt").read_bytes() == b"\xfc"
    assert "is not UTF-8" in messages(result)[0]


@pytest.mark.parametrize(("ending", "left"), [("job.sendToSingle(copy);", []), ("throw 'late';", ["a.txt"])])
def test_a_removed_file_is_kept_until_the_step_is_committed(project, ending, left):
    project.write("drop/a.txt", "a")
    project.write(
        "s.js",
        f"""
        function timerFired(s) {{
            var dir = new Dir(s.getPropertyValue("Drop")), copy = s.createPathWithName("a.txt");
            File.write(dir.filePath("lock"), "");
            s.copy(dir.filePath("a.txt"), copy);
            dir.remove("a.txt");
            dir.remove("lock");
            s.log(1, [File.exists(dir.filePath("a.txt")), dir.entryList("*", Dir.Files).length]);
            var job = s.createNewJob();
            {ending}
        }}""",
    )
    drop = project.root / "drop"
    result = project.attempt("s.js", "--arg", f"Drop={drop}", "--allow-write", drop)
    assert "false,0" in messages(result)
    assert project.names("drop") == left
    assert len([each for each in result["outputs"] if each["name"] == "a.txt"]) == 1 - len(left)


def test_process(results_of, agrees):
    cases = {
        """[Process.execute('sh -c "echo $0; echo e >&2; exit 3" "a b"'), Process.stdout, Process.stderr]""": (
            "3,a b\n,e\n"
        ),
        "Process.execute(['sh', '-c', 'read x; echo $x$0', '; $HOME'], 'in\\n'); return Process.stdout;": "in; $HOME\n",
        """var p = new Process(['sh', '-c', 'read x; echo $x; pwd']); p.workingDirectory = tmp; p.start();
        var was = p.running; p.writeToStdin('a\\n'); p.closeStdin(); p.waitForFinished();
        return [was, p.running, p.exitStatus, p.readLineStdout(), p.readStdout() == tmp + '\\n'];""": "true,false,0,a,true",
        "var p = new Process('sh'); p.start(); p.kill(); return [p.running, p.normalExit];": "false,false",
        "Process.execute('env')": "throws --allow-exec",
    }
    results = results_of(cases, "--allow-exec", shutil.which("sh"))
    for piece, wanted in cases.items():
        agrees(results[piece], wanted)


class Echo(http.server.BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        content = json.dumps({"method": self.command, "path": self.path, "body": body, **self.headers}).encode()
        self.send_response({"/busy": 503, "/moved": 302}.get(self.path, 200))
        self.send_header("Retry-After", "7")
        self.send_header("Location", "/there")
        if self.path != "/cut":
            self.send_header("Content-Length", str(len(content)))
        else:
            self.send_header("Content-Length", "99999")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer  # noqa: N815

    def log_message(self, *_):
        pass


def test_http(results_of, agrees):
    cases = {
        "var h = to('/a?x=1'); h.addParameter('q', 'ü &'); h.get(); return said(h).path;": "/a?x=1&q=%C3%BC%20%26",
        "var h = to('/'); h.addParameter('a', '1&'); h.post(); return said(h).body + said(h).path;": "a=1%26/",
        "var h = to('/'); h.addHeader('X-A', 'b'); h.del(); return said(h).method + said(h)['X-A'];": "DELETEb",
        "var h = to('/'); h.setAttachedFile(job.getPath()); h.put(); return said(h).body;": "a\nb\n",
        """var h = to('/'); h.enableMime = true; h.addParameter('k', 'v'); h.setAttachedFile(job.getPath(), 'f'); h.post();
        return said(h).body.match(/name="\\w"|\\nv\\r|a\\nb/g);""": 'name="k",\nv\r,name="f",a\nb',
        """var h = to('/'); h.authScheme = HTTP.BasicAuth; h.user = 'u'; h.password = 'p'; h.get();
        return said(h).Authorization;""": "Basic dTpw",
        "var h = to('/busy'); h.get(); return [h.finishedStatus == HTTP.Ok, h.statusCode, h.getHeaderValue('retry-after')];": (
            "true,503,7"
        ),
        "var h = to('/moved'); h.get(); return said(h).path;": "/there",
        "var h = to('/'); h.localFilePath = tmp + '/r'; h.get(); return JSON.parse(File.read(tmp + '/r')).method;": "GET",
        """var h = to('/cut'); h.localFilePath = tmp + '/r'; h.get();
        return [h.finishedStatus == HTTP.Failed, h.lastError != '', File.exists(tmp + '/r')];""": "true,true,false",
        "var h = to('/'); h.addHeader('X', 'a\\r\\nY: b'); h.get(); return h.statusCode;": "throws Invalid header",
        "HTTP.encodeURI('http://h/a b?ü') + HTTP.decodeURIComponent('%C3%BC')": "http://h/a%20b?%C3%BCü",
    }
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        prelude = f"""
            function to(path) {{ var h = new HTTP(HTTP.NoSSL); h.url = "http://127.0.0.1:{server.server_port}" + path; return h; }}
            function said(h) {{ while (!h.waitForFinished(1)); return JSON.parse(h.getServerResponse().toString("UTF-8")); }}"""
        try:
            results = results_of(cases, "--allow-net", prelude=prelude)
        finally:
            server.shutdown()
    for piece, wanted in cases.items():
        agrees(results[piece], wanted)
