//go:build servers

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
	"weir/internal/testutil/testport"
)

func TestGoInstallFromCloneBuildsWorkingBinaries(t *testing.T) {
	t.Parallel()
	requireRoot(t, "to run weir as another user")
	dir := makeSharedTempDir(t)
	checkout, err := filepath.Abs("..")
	must.Succeed(t, err)
	runAndGetOutput(t, exec.Command("git", "clone", "-q", "file://"+checkout, dir+"/clone"))
	install := exec.Command("go", "install", "./cmd/...")
	install.Dir, install.Env = dir+"/clone", append(os.Environ(), "GOBIN="+dir+"/bin", "GOFLAGS=-buildvcs=true")
	runAndGetOutput(t, install)
	// A release has a tag in place of a commit.
	commit := runAndGetOutput(t, exec.Command("git", "-C", dir+"/clone", "log", "-1", "--format=%D %H"))
	must.Succeed(t, os.RemoveAll(dir+"/clone"))
	for _, name := range []string{"weir", "weir-agent"} {
		version := runAndGetOutput(t, exec.Command(dir+"/bin/"+name, "--version"))
		versionMatch := regexp.MustCompile(`^` + name + ` (?:(\d+\.\d+\.\d+)|[\d.]+\+\d{14}\.(\w{7}))\n$`).FindStringSubmatch(version)
		if versionMatch == nil || !strings.Contains(commit, versionMatch[1]+versionMatch[2]) {
			t.Errorf("the version of %s is %s", commit, version)
		}
	}

	const nobodyID = 65534
	nginx := nginxtest.Start(t, "")
	must.Succeed(t, nginx.Get("", "/before"))
	must.Succeed(t, os.Mkdir(dir+"/home", 0o700))
	must.Succeed(t, os.Chown(dir+"/home", nobodyID, nobodyID))
	run := exec.Command(dir+"/bin/weir", "run", "--nginx-conf", nginx.Conf, "--listen", "127.0.0.1:0")
	run.Dir, run.Env = "/", []string{"HOME=" + dir + "/home"}
	run.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyID, Gid: nobodyID}}
	weirProcess := startDashboard(t, run)
	must.Succeed(t, nginx.Get("", "/after"))
	weirProcess.waitForLines(2)
	if hits := weirProcess.fetchReport("").Totals.Hits; hits != 2 {
		t.Errorf("%d hits, expected 2", hits)
	}
	weirProcess.stop()
}

// debianHost is this machine in a mount namespace whose overlays discard writes to the
// system directories. It has Debian's nginx on loopback, and no systemd.
type debianHost struct {
	t            *testing.T
	pid          int
	nginxAddress string // nginx's address
}

// debianHostSetupScript takes a temporary directory and nginx's address. Its systemctl wrapper logs
// its arguments, and performs only the operations that need no running systemd.
const debianHostSetupScript = `set -e
for dir in etc usr var; do
	mkdir "$1/$dir" "$1/$dir.work"
	mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$1/$dir,workdir=$1/$dir.work" "/$dir"
done
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/systemd/system
rm -f /usr/sbin/policy-rc.d /etc/nginx/sites-enabled/* /etc/nginx/conf.d/* /var/log/nginx/*
echo "server { listen $2; server_name shop.example.com; return 200 ok; }" >/etc/nginx/conf.d/shop.conf
install -m 640 -o www-data -g adm /dev/null /var/log/nginx/access.log
mv /usr/bin/systemctl /usr/bin/systemctl.real
printf '#!/bin/sh\necho "$*" >>/run/systemctl.log\nSYSTEMD_OFFLINE=1 exec systemctl.real "$@"\n' >/usr/bin/systemctl
chmod +x /usr/bin/systemctl
echo ready
exec cat`

func newDebianHost(t *testing.T) *debianHost {
	h := &debianHost{t: t, nginxAddress: testport.ReserveAddress(t)}
	namespaceProcess := exec.Command("unshare", "--mount", "--propagation", "private", "sh", "-c", debianHostSetupScript, "sh", t.TempDir(), h.nginxAddress)
	_, err := namespaceProcess.StdinPipe()
	must.Succeed(t, err)
	startProcess(t, namespaceProcess).waitForOutput("ready")
	h.pid = namespaceProcess.Process.Pid
	return h
}

func (h *debianHost) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"--mount", "--target", fmt.Sprint(h.pid)}, args...)...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "HOME=/root", "WEIR_LISTEN=127.0.0.1:0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return cmd
}

// assertScriptOutput runs a script as root, which must succeed and print something that matches the pattern.
func (h *debianHost) assertScriptOutput(script, pattern string) {
	h.t.Helper()
	if output := runAndGetOutput(h.t, h.newCommand("sh", "-ec", script)); !regexp.MustCompile(pattern).MatchString(output) {
		h.t.Fatalf("the output of %s does not match %q:\n%s", script, pattern, output)
	}
}

// newServiceCommand returns the command of an installed unit, with its user, groups, capabilities and read-only disk.
func (h *debianHost) newServiceCommand(unit string) *exec.Cmd {
	settings := map[string]string{}
	unitContent := runAndGetOutput(h.t, h.newCommand("sh", "-c", "cat /lib/systemd/system/$0 /etc/systemd/system/$0.d/* 2>/dev/null || true", unit))
	for line := range strings.Lines(unitContent) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[key] = value
	}
	h.assertScriptOutput(strings.TrimPrefix(settings["ExecStartPre"], "+"), "")
	formatCapabilities := func(key string) string {
		return "-all" + strings.ToLower(strings.ReplaceAll(" "+settings[key], " CAP_", ",+"))
	}
	sandboxScript := fmt.Sprintf(`for dir in /var/lib/%s %s; do mount --bind $dir $dir; done; `, settings["StateDirectory"], settings["ReadWritePaths"]) +
		fmt.Sprintf(`for dir in /etc /usr /var /run; do mount -o remount,bind,ro $dir; done; umask %s; exec "$@"`, settings["UMask"])
	return h.newCommand(slices.Concat([]string{"unshare", "--mount", "sh", "-ec", sandboxScript, "sh"}, strings.Fields(fmt.Sprintf(
		"setpriv --reuid %s --regid %s --groups %s --no-new-privs --inh-caps %[4]s --ambient-caps %[4]s --bounding-set %s %s",
		settings["User"], settings["Group"], settings["SupplementaryGroups"],
		formatCapabilities("AmbientCapabilities"), formatCapabilities("CapabilityBoundingSet"), settings["ExecStart"])))...)
}

func (h *debianHost) startNginx() {
	nginx := startProcess(h.t, h.newCommand("nginx", "-g", "daemon off;"))
	h.t.Cleanup(nginx.stop)
	nginx.waitUntil("nginx", func() bool { return h.sendRequest() == nil })
}

func (h *debianHost) sendRequest() error {
	response, err := http.Get("http://" + h.nginxAddress)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func TestDebInstallsUpgradesAndPurges(t *testing.T) {
	t.Parallel()
	requireRoot(t, "to install a package in a mount namespace")
	dist := makeSharedTempDir(t)
	runAndGetOutput(t, exec.Command("make", "-C", "..", "package-weir", "FORMATS=deb", "DIST="+dist))
	historicalLog := writeFile(t, dist, "old.log", formatRequestLines(1, 100))
	h := newDebianHost(t)
	h.assertScriptOutput("gzip <"+historicalLog+" >/var/log/nginx/access.log.2.gz; chown www-data:adm /var/log/nginx/*; chmod 640 /var/log/nginx/*", "")

	h.assertScriptOutput("dpkg -i "+dist+"/weir_*.deb", "http://127.0.0.1:7180/")
	h.assertScriptOutput("cat /run/systemctl.log", `(?m)start weir.service$`)
	h.assertScriptOutput("ls /etc/systemd/system/multi-user.target.wants/weir.service /etc/systemd/system/nginx.service.wants/weir.service", "")
	h.assertScriptOutput("stat -c '%a %U:%G' /etc/weir/weir.toml /var/lib/weir", "^640 root:weir\n700 weir:weir\n$")
	h.assertScriptOutput("dpkg-query -Wf '${Depends}' weir", `^init-system-helpers \(>= [\d.]+\), libc6 \(>= [\d.]+\)$`)
	runAndGetOutput(t, exec.Command("dpkg-deb", "--extract", globFiles(dist + "/weir_*.deb")[0], dist+"/extracted"))
	assertNeedsOnlyGlibc(t, dist+"/extracted/usr/bin/weir")
	assertExcludesTPCGenerators(t, dist+"/extracted/usr/bin/weir")
	h.assertScriptOutput("dpkg-deb --fsys-tarfile "+dist+"/weir_*.deb | tar -xO ./usr/share/doc/weir/copyright", "(?s)DB-IP.*ECharts.*third_party/re2.*GCC RUNTIME LIBRARY EXCEPTION.*franz-go.*libduckdb")

	// Without nginx, the service exits with the code in RestartPreventExitStatus.
	h.assertScriptOutput("mv /etc/nginx /etc/nginx.moved", "")
	result := runCommand(t, h.newServiceCommand("weir.service"))
	if !strings.Contains(result.stderr, "install nginx") {
		t.Fatal(result.stderr)
	}
	h.assertScriptOutput("cat /lib/systemd/system/weir.service", fmt.Sprintf("(?m)^RestartPreventExitStatus=%d$", result.exitCode))
	h.assertScriptOutput("mv /etc/nginx.moved /etc/nginx", "")

	h.startNginx()
	service := startDashboard(t, h.newServiceCommand("weir.service"))
	service.waitForLines(101)
	if sites := service.fetchReport("").Sites; len(sites) != 1 || sites[0].Site != "shop.example.com" || sites[0].Hits != 101 {
		t.Fatalf("sites: %+v", sites)
	}
	h.assertUserAccess(historicalLog)
	service.stop()

	h.assertRotationWorks(dist)

	h.assertScriptOutput("rm /run/systemctl.log; dpkg -i "+dist+"/weir_*.deb; cat /run/systemctl.log /etc/weir/weir.toml", `(?ms)restart weir.service$.*^rotate =`)
	h.assertScriptOutput("rm /run/systemctl.log; dpkg --remove weir; cat /run/systemctl.log; test ! -e /usr/bin/weir -a -e /etc/weir/weir.toml", "stop weir.service")
	h.assertScriptOutput("dpkg --purge weir; test ! -e /etc/weir -a -d /var/lib/weir/warehouse/hits; find /etc/systemd -type l -name weir.service", `is kept.*\n(Purg.*\n)?$`)
}

// assertUserAccess runs commands as the service's user, as root and as an unprivileged user, against a service with 101 hits.
func (h *debianHost) assertUserAccess(historicalLog string) {
	h.assertScriptOutput("runuser -u weir -- weir report --format json", `"hits": ?101`)
	h.assertScriptOutput("runuser -u weir -- weir sql 'SELECT count(*) FROM hits'", "101")
	h.assertScriptOutput("runuser -u weir -- weir doctor", `/var/lib/weir, as the user weir: weir run is using it(?s:.*)left to logrotate`)
	h.assertScriptOutput("weir doctor", "as the user weir")

	rootOnlyLog := writeFile(h.t, h.t.TempDir(), "more.log", formatRequestLines(101, 110)) // readable only by root
	h.assertScriptOutput(fmt.Sprintf("chmod 600 %[1]s; weir import %[1]s; weir jobs; weir report -o %[1]s.json; cat %[1]s.json", rootOnlyLog), `"hits": ?111`)
	h.assertScriptOutput("find /var/lib/weir ! -user weir", "^$")

	unprivilegedArgv := []string{"setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups", "env", "HOME=/var/tmp/home", "weir"}
	h.assertScriptOutput("install -d -o nobody /var/tmp/home; "+strings.Join(unprivilegedArgv, " ")+" report --format json "+historicalLog, `"hits": ?100`)
	startDashboard(h.t, h.newCommand(append(unprivilegedArgv, "run", historicalLog)...)).waitForLines(100)
	assertFindings(h.t, runCommand(h.t, h.newCommand(append(unprivilegedArgv, "doctor")...)), 1, `warn +config .* sudo weir doctor`, `FAIL +log .* group adm`)
}

// assertRotationWorks enables rotation as docs/install.md describes, for a service with 111 hits.
func (h *debianHost) assertRotationWorks(dist string) {
	h.assertScriptOutput(`echo 'rotate = "@every 1s"' >>/etc/weir/weir.toml`, "")
	assertFindings(h.t, runCommand(h.t, h.newCommand("weir", "doctor")), 1, `warn +rotation .* /etc/logrotate.d/nginx`, `FAIL +rotation .*rotation.conf`)
	// Some machines are configured to install no documentation.
	h.assertScriptOutput("mkdir /etc/systemd/system/weir.service.d; dpkg-deb --fsys-tarfile "+dist+"/weir_*.deb | "+
		"tar -xO ./usr/share/doc/weir/examples/rotation.conf >/etc/systemd/system/weir.service.d/rotation.conf", "")
	h.assertScriptOutput("systemd-analyze verify --man=no weir.service", "^$")

	service, sentCount := startDashboard(h.t, h.newServiceCommand("weir.service")), 0
	service.waitUntil("three rotations", func() bool {
		must.Succeed(h.t, h.sendRequest())
		sentCount++
		return strings.Count(service.getOutput(), "msg=rotated") >= 3
	})
	service.waitForLines(111 + sentCount)
	if hits := service.fetchReport("").Totals.Hits; hits != int64(111+sentCount) || strings.Contains(service.getOutput(), "ERROR") {
		h.t.Fatalf("%d hits, expected %d:\n%s", hits, 111+sentCount, service.getOutput())
	}
	service.stop()
	h.assertScriptOutput("stat -c '%a %U:%G' /var/log/nginx/access.log", "^640 www-data:adm\n$")
	h.assertScriptOutput("weir doctor; logrotate --debug /etc/logrotate.d/nginx", "considering log /var/log/nginx/error.log")
}
