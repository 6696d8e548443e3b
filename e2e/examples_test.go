//go:build servers

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
	"weir/internal/testutil/testport"
)

// newCommandFromArgv returns a weir or weir-agent command, as selected by argv[0].
func newCommandFromArgv(t *testing.T, argv ...string) *exec.Cmd {
	if filepath.Base(argv[0]) == "weir-agent" {
		return newAgentCommand(t, argv[1:]...)
	}
	return newWeirCommand(t, argv[1:]...)
}

// runAndGetOutput returns the output of a command that must succeed.
func runAndGetOutput(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// assertCommandParses checks argv with the real parser, which rejects an invalid argument before it handles --help.
func assertCommandParses(t *testing.T, sourcePath string, argv []string) {
	t.Helper()
	cmd := newCommandFromArgv(t, append(argv, "--help")...)
	if argv[0] == "make" {
		cmd = exec.Command("make", append([]string{"-n", "-C", ".."}, argv[1:]...)...)
	}
	if result := runCommand(t, cmd); result.exitCode != 0 {
		t.Errorf("%s: %q: %s", sourcePath, argv, result.stderr)
	}
}

var (
	shellBlockPattern = regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell|console)\n(.*?)^ *```")
	// A comment, a redirection, an operator or a word.
	shellTokenPattern           = regexp.MustCompile(`#.*|\d?[<>]+&? *[^\s;|)]+|[\n;|&()]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;|&()<>'"\\])+`)
	commentOrRedirectionPattern = regexp.MustCompile(`^(#|\d?[<>])`)
	quotedTextPattern           = regexp.MustCompile(`'([^']*)'|"((?:\\.|[^"\\])*)"|[][]`)
	// Variable assignments and wrapper programs that may precede a command.
	commandPrefixPattern = regexp.MustCompile(`^(?:(?:\$|\w+=\S*|sudo(?: -u \S+)?|runuser -u \S+ --|env|exec|nohup) )*`)
)

// extractProjectCommands returns a script's weir, weir-agent and make commands, with the optional parts of a synopsis.
func extractProjectCommands(script string) (commands [][]string) {
	var argv []string
	for _, token := range shellTokenPattern.FindAllString(strings.ReplaceAll(script, "\\\n", " ")+"\n", -1) {
		switch {
		case strings.ContainsAny(token[:1], "\n;|&()"):
			argv = argv[len(strings.Fields(commandPrefixPattern.FindString(strings.Join(argv, " ")))):]
			if len(argv) > 0 && slices.Contains([]string{"weir", "weir-agent", "make"}, filepath.Base(argv[0])) {
				commands = append(commands, argv)
			}
			argv = nil
		case !commentOrRedirectionPattern.MatchString(token):
			argv = append(argv, strings.ReplaceAll(quotedTextPattern.ReplaceAllString(token, "$1$2"), " ", "_"))
		}
	}
	return commands
}

func TestDocumentedCommandsParse(t *testing.T) {
	t.Parallel()
	commandCount := 0
	for _, page := range append(globFiles("../docs/*.md"), "../README.md") {
		for _, block := range shellBlockPattern.FindAllStringSubmatch(readFile(t, page), -1) {
			for _, argv := range extractProjectCommands(block[1]) {
				assertCommandParses(t, page, argv)
				commandCount++
			}
		}
	}
	if commandCount < 40 {
		t.Errorf("found only %d commands", commandCount)
	}
	if result := runCommand(t, newWeirCommand(t, "run", "--no-such-flag", "--help")); result.exitCode == 0 {
		t.Error("--help hides an unknown flag, so nothing was checked")
	}
}

var (
	commandLinePattern         = regexp.MustCompile(`(?m)(?:command:|^CMD) \[("?weir.*)\]$|^ExecStart=(.*)`)
	environmentVariablePattern = regexp.MustCompile(`WEIR_[A-Z][A-Z_]*`)
)

func TestUnitsAndContainerFilesUseValidOptions(t *testing.T) {
	t.Parallel()
	help := runWeir(t, "run", "--help").stdout
	for _, path := range slices.Concat(globFiles("../deploy/systemd/*"), globFiles("../deploy/*/Dockerfile"), globFiles("../deploy/[dk]*/*.yaml")) {
		content := readFile(t, path)
		commands := commandLinePattern.FindAllStringSubmatch(content, -1)
		if len(commands) == 0 {
			t.Errorf("%s has no command", path)
		}
		for _, c := range commands {
			assertCommandParses(t, path, strings.Fields(strings.NewReplacer(`"`, "", ",", "").Replace(c[1]+c[2])))
		}
		for _, variable := range environmentVariablePattern.FindAllString(content, -1) {
			if !strings.Contains(help, "$"+variable+")") {
				t.Errorf("%s: no option has the variable %s", path, variable)
			}
		}
	}
}

func TestExampleConfigAndAgentFilesAreValid(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"weir", "weir-agent"} {
		dir := t.TempDir()
		uncommentedConfig := regexp.MustCompile(`(?m)^#(\w)`).ReplaceAllString(readFile(t, "../deploy/config/"+name+".toml"), "$1")
		// The missing log causes an exit after the options are parsed, and before any connection to a server.
		result := runCommand(t, newCommandFromArgv(t, name, "run", dir+"/absent.log", "--data", dir, "--nginx-conf", os.DevNull, "--config", writeFile(t, dir, "all.toml", uncommentedConfig)))
		if !strings.Contains(result.stderr, "absent.log does not exist") {
			t.Errorf("%s.toml: %s", name, result.stderr)
		}
	}
	for _, name := range []string{"web", "collector", "events"} {
		if result := runAndGetOutput(t, newAgentCommand(t, "check", "-f", "../deploy/examples/agents/"+name+".conf")); !strings.Contains(result, "with 0 warnings") {
			t.Error(result)
		}
	}
}

func TestExampleLogFormatIsFullyDetected(t *testing.T) {
	t.Parallel()
	nginx := nginxtest.Start(t, readFile(t, "../deploy/examples/log-format.conf")+"access_log {{dir}}/access.log weir;")
	must.Succeed(t, nginx.Get("shop.example.com", "/cart"))
	for _, input := range []string{nginx.Conf, nginx.Dir + "/access.log"} {
		dataDir := t.TempDir()
		runWeir(t, "import", input, "--data", dataDir)
		got := runWeir(t, "sql", "--data", dataDir, "--format", "csv", "SELECT site || path || (request_ms IS NOT NULL) FROM hits").stdout
		if !strings.Contains(got, "shop.example.com/carttrue") {
			t.Errorf("from %s: %s", input, got)
		}
	}
}

func TestExampleProxyServesTheDashboardOverTLS(t *testing.T) {
	t.Parallel()
	dir := makeSharedTempDir(t)
	runAndGetOutput(t, exec.Command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=stats",
		"-addext", "subjectAltName=DNS:stats.example.com", "-keyout", dir+"/stats.example.com.key", "-out", dir+"/stats.example.com.pem"))
	address := testport.ReserveAddress(t)
	startProcess(t, newWeirCommand(t, "run", writeFile(t, dir, "access.log", formatRequestLines(1, 3)), "--listen", address,
		"--public-url", "https://stats.example.com/", "--password", "a long one")).waitForOutput("Dashboard:")
	nginx := nginxtest.Start(t, strings.NewReplacer("443", "{{listen}}", "127.0.0.1:7180", address, "/etc/ssl/certs", dir, "/etc/ssl/private", dir).
		Replace(readFile(t, "../deploy/examples/dashboard-tls.conf")))

	rootCAs := x509.NewCertPool()
	rootCAs.AppendCertsFromPEM([]byte(readFile(t, dir+"/stats.example.com.pem")))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: rootCAs, ServerName: "stats.example.com"}}}
	for user, expected := range map[string]int{"": http.StatusUnauthorized, "me:a%20long%20one@": http.StatusOK} {
		response, err := client.Get(strings.Replace(nginx.URL, "http://", "https://"+user, 1) + "/api/v1/report")
		must.Succeed(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != expected {
			t.Errorf("as %q: %s: %s", user, response.Status, body)
		}
	}
}

func TestDaemonSetTailsControllersThatStartLater(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.Succeed(t, os.Mkdir(dir+"/containers", 0o755))
	block := regexp.MustCompile(`(?s)server \{.*?\n    \}`).FindString(readFile(t, "../deploy/kubernetes/ingress-nginx.yaml"))
	broker := startFakeKafka(t, testport.ReservePort(t))
	startProcess(t, newAgentCommand(t, "run", "--kafka", broker, "--nginx-conf", writeFile(t, dir, "logs.conf", strings.ReplaceAll(block, "/var/log", dir))))
	collector := startWeir(t, "run", "--from-kafka", broker)
	startPod := func(name string, n int) {
		log := writeFile(t, dir, "pods/"+name+"/0.log", "2025-03-10T12:00:00.5Z stdout F "+strings.TrimSpace(formatRequestLine(n))+
			" 81 0.002 [default-shop-80] [] 10.0.0.7:8080 5 0.002 200 0123456789abcdef0123456789abcdef\n")
		must.Succeed(t, os.Symlink(log, dir+"/containers/"+name+"-"+strings.Repeat("ab", 32)+".log"))
	}
	startPod("shop-1_default_app", 1)
	startPod("ingress-nginx-controller-1_ingress-nginx_controller", 2)
	collector.waitForLines(1)
	startPod("ingress-nginx-controller-2_ingress-nginx_controller", 3)
	collector.waitForLines(2)
	if sites := collector.fetchReport("").Sites; len(sites) != 1 || sites[0].Site != "ingress" || sites[0].Hits != 2 {
		t.Errorf("sites: %+v", sites)
	}
}

func TestCompletionsAndManPagesCoverAllCommandTypes(t *testing.T) {
	t.Parallel()
	script := writeFile(t, t.TempDir(), "weir.bash", runWeir(t, "completion", "bash").stdout)
	for input, expected := range map[string]string{
		"doc": "doctor", "run --rota": "--rotate", "agent --no-r": "--no-reload-conf", "geoip update --edition a": "asn", "run acc": "",
	} {
		completionScript := `source "$1"; shift; COMP_WORDS=(weir "$@"); COMP_CWORD=$#; _weir; echo -n "${COMPREPLY[*]}"`
		if got := runAndGetOutput(t, exec.Command("bash", append([]string{"-c", completionScript, "bash", script}, strings.Fields(input)...)...)); got != expected {
			t.Errorf("weir %s completes to %q, expected %q", input, got, expected)
		}
	}
	for _, args := range [][]string{{"completion", "zsh"}, {"completion", "fish"}, {"man-page"}} {
		output := runAndGetOutput(t, newAgentCommand(t, args...))
		if !strings.Contains(output, "monitor") || !strings.Contains(output, "headerFile") || strings.Contains(output, "zkConnString") {
			t.Errorf("weir-agent %s lacks a flag, or has a hidden one:\n%s", args, output)
		}
	}
}
