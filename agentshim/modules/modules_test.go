//go:build unix

package modules

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/testbed/need"
)

// script runs "COMMAND => ANSWER" lines, in order, on a node whose config and
// cache are in a folder that DIR stands for. An answer that starts with ! is
// part of an error.
func script(t *testing.T, files map[string]string, lines string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, funcstest.Folder(files)); err != nil {
		t.Fatal(err)
	}
	node := (&funcs.Node{
		Table: funcs.NewTable(builtin.All(), All()), Files: funcstest.Files{"base": os.DirFS(dir)},
		Opts: value.MapOf("config_dir", dir, "cachedir", dir, "hosts.file", dir+"/hosts", "cmd_blacklist_glob", []string{"halt*"}),
	}).Copy()
	for line := range strings.Lines(strings.TrimSpace(strings.ReplaceAll(lines, "DIR", dir))) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		result, err := funcstest.Run(t, node, command)
		part, fails := strings.CutPrefix(want, "!")
		if fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && value.Repr(result.Value) != want {
			t.Errorf("%s\n got %s (%v)\nwant %s", command, value.Repr(result.Value), err, want)
		}
	}
}

func TestEveryFunctionIsDeclaredOnceAndDocumented(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range append(builtin.All(), All()...) {
		if seen[f.Name] || f.Doc == "" || !strings.Contains(f.Help(), f.Name+"(") {
			t.Errorf("%s is declared twice, or lacks help", f.Name)
		}
		seen[f.Name] = true
	}
}

func TestCommands(t *testing.T) {
	t.Setenv("SHELL", "/bin/sh")
	script(t, map[string]string{"a.sh": "#!/bin/sh\nexit $#", "bare": "exit {{ code }}"}, `
		cmd.run 'echo a; echo b >&2' => 'a\nb'
		cmd.run_stderr 'echo a; echo b >&2' => 'b'
		cmd.run 'echo a; echo b' python_shell=False => 'a; echo b'
		cmd.run '[echo, "a;  b"]' => 'a;  b'
		slsutil.renderer "string={{ salt['cmd.run']('echo $0') }} {{ salt['cmd.shell']('echo $0') }}" => '$0 /bin/sh'
		cmd.run 'echo $A; pwd; umask; cat' cwd=DIR 'env=[{A: 1}]' umask=027 stdin=in => '1\nDIR\n0027\nin'
		cmd.run 'echo {{ 1 + 1 }}' template=jinja => '2'
		cmd.retcode 'exit 3' => 3
		cmd.retcode 'exit 3' success_retcodes=[3] => 0
		cmd.run 'sleep 600' timeout=0.01 => 'sleep 600 : Timed out after 0.01 seconds'
		cmd.run 'exit 3' raise_err=True => !status 3
		cmd.run halt-nothing => !not permitted
		cmd.run pwd cwd=DIR/none => !does not exist
		cmd.run pwd log_callback=x => !unsupported argument 'log_callback'
		cmd.has_exec sh => True
		cmd.which no-such-program => None
		cmd.script_retcode salt://a.sh "a 'b c'" => 2
		cmd.script_retcode salt://bare template=jinja 'context={code: 7}' => 7
		cmd.script salt://none => {'pid': 0, 'retcode': 1, 'stdout': '', 'stderr': '', 'cache_error': True}
		cmd.exec_code sh 'echo $1' args=word => 'word'`)
}

func TestRunAs(t *testing.T) {
	need.Root(t)
	t.Setenv("SHELL", "/bin/sh")
	script(t, map[string]string{"a.sh": "test $(id -un) = nobody"}, `
		cmd.run 'id -un; echo $USER' runas=nobody => 'nobody\nnobody'
		cmd.script_retcode salt://a.sh runas=nobody => 0
		cmd.run id runas=no-such-user => !is not available`)
}

func TestFiles(t *testing.T) {
	script(t, map[string]string{"d/a.txt": "one\ntwo\n", "d/e/b.txt": "", "hosts": "# note\n192.0.2.1 a b # web\n192.0.2.1 c\n"}, `
		file.file_exists DIR/d => False
		file.directory_exists DIR/d => True
		file.read DIR/d/a.txt => 'one\ntwo\n'
		file.read /dev/zero => !not a regular file
		file.readdir DIR/d => ['.', '..', 'a.txt', 'e']
		file.readdir d => !must be absolute
		file.contains_regex DIR/d/a.txt ^tw => True
		file.contains DIR/none one => False
		file.get_hash DIR/d/e/b.txt md5 => 'd41d8cd98f00b204e9800998ecf8427e'
		file.find DIR/d name=*.txt type=f print=name => ['a.txt', 'b.txt']
		file.find DIR/d type=f maxdepth=1 => ['DIR/d/a.txt']
		file.find DIR/d exec=rm => !unsupported argument 'exec'
		cp.cache_file salt://d/a.txt => 'DIR/files/base/d/a.txt'
		file.get_mode DIR/files/base/d/a.txt => '0600'
		cp.cache_file salt://none => False
		hosts.list_hosts => {'comment-0': ['# note'], '192.0.2.1': {'aliases': ['a', 'b', 'c'], 'comment': 'web'}}
		hosts.get_ip c => '192.0.2.1'
		hosts.has_pair 192.0.2.1 [a,d] => False`)
}

func TestAccountsAndNetwork(t *testing.T) {
	t.Setenv("BRINE_EXAMPLE", "set")
	script(t, map[string]string{"etc/passwd": "www:x:33:33:Web,12:/var/www:/bin/sh", "etc/group": "www:x:33:"}, `
		user.info www root=DIR => {'gid': 33, 'groups': ['www'], 'home': '/var/www', 'name': 'www', 'passwd': 'x', 'shell': '/bin/sh', 'uid': 33, 'fullname': 'Web', 'roomnumber': '12', 'workphone': '', 'homephone': '', 'other': ''}
		user.info 33 root=DIR => {}
		group.info www root=DIR => {'name': 'www', 'passwd': 'x', 'gid': 33, 'members': []}
		file.uid_to_user 0 => 'root'
		network.ip_addrs lo* include_loopback=True cidr=127.0.0.1/32 => ['127.0.0.1']
		network.ip_addrs cidr=127.0.0.0/8 => []
		dnsutil.A 192.0.2.1 => ['192.0.2.1']
		alternatives.show_current no-such-program => False
		environ.get BRINE_EXAMPLE => 'set'`)
}

func TestHTTP(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); r.URL.Path == "/none" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `["%s %s %s"]`, r.Method, r.URL.RawQuery, body)
	}))
	defer server.Close()
	script(t, nil, strings.ReplaceAll(`
		http.query URL?a=1 'params={b: 2}' decode=True status=True verify_ssl=False => {'body': '["GET a=1&b=2 "]', 'status': 200, 'dict': ['GET a=1&b=2 ']}
		http.query URL method=POST 'data={a: b c}' verify_ssl=False => {'body': '["POST  a=b+c"]'}
		http.query URL/none verify_ssl=False => {'body': '', 'status': 404, 'error': 'HTTP 404: Not Found'}
		slsutil.renderer "string={{ salt['http.query']('URL') | list }}" => ['error']
		http.query URL decode=True decode_type=xml verify_ssl=False => !'xml' is not supported`, "URL", server.URL))
}

func TestStoredGrains(t *testing.T) {
	script(t, map[string]string{"grains": "kept: 1"}, `
		grains.setval rack r1 => {'rack': 'r1'}
		grains.append site:roles web => {'site': {'roles': ['web']}}
		grains.append site:roles [db,mail] => {'site': {'roles': ['web', 'db', 'mail']}}
		grains.append site:roles web => 'The val web was already in the list site:roles'
		grains.remove site:roles db => {'site': {'roles': ['web', 'mail']}}
		grains.append rack r2 => 'The key rack is not a valid list'
		grains.set site:roles:web 80 => {'comment': '', 'changes': {'site': {'roles': [{'web': 80}, 'mail']}}, 'result': True}
		grains.delkey site => {'comment': "The key 'site' exists but is a dict or a list. Use 'force=True' to overwrite.", 'changes': {}, 'result': False}
		grains.delkey site:roles force=True => {'comment': '', 'changes': {'site': {}}, 'result': True}
		grains.delval rack => {'comment': '', 'changes': {'rack': None}, 'result': True}
		file.read DIR/grains => 'kept: 1\nrack: null\nsite: {}\n'`)
	script(t, map[string]string{"grains": "a: [1"}, `
		grains.setval rack r1 => !read grains from
		file.read DIR/grains => 'a: [1'`)
}

func TestProvider(t *testing.T) {
	script(t, nil, `
		grains.setval os_family RedHat => {'os_family': 'RedHat'}
		test.provider pkg => 'yumpkg'
		test.provider file => 'file'
		test.provider none => ''`)
}

// The psql here answers with what it was asked, and knows no role.
func TestPostgresQuotesNamesAndHidesSecrets(t *testing.T) {
	bin := t.TempDir()
	psql := "#!/bin/sh\nsql=$(cat)\ncase $sql in *down*) exit 2;; COPY*) printf 'a,b\\n1,\"x,y\"\\n';; CREATE*) printf '%s %s' \"$PGPASSWORD\" \"$sql\" >&2; exit 1;; esac"
	if err := os.WriteFile(bin+"/psql", []byte(psql), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	script(t, nil, `
		postgres.psql_query 'SELECT 1;' host=db => [{'a': '1', 'b': 'x,y'}]
		postgres.psql_query down host=db => []
		postgres.user_exists a host=db => False
		postgres.user_create 'a"b' host=db password=p createdb=False "rolepassword=it's" groups=g => !p CREATE ROLE "a""b" CONNECTION LIMIT -1 NOCREATEDB LOGIN PASSWORD E'it''s' IN ROLE "g"`)
}
