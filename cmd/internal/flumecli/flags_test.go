package flumecli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParseFlumeArgsAcceptsFlumeSyntax(t *testing.T) {
	flags := slices.Concat(agentFlags, remoteFlags, commonFlumeFlags)
	for _, line := range []string{
		"-n a1 -c dir -f x.conf",
		"--name a1 --conf dir --conf-file x.conf",
		"-name a1 -conf dir -conf-file x.conf",
		"--name=a1 --conf=dir -f=x.conf",
		"-na1 -cdir -fx.conf",
		"--n a1 --c dir --f x.conf",
		"--conf-f x.conf stray --nam a1 -Xmx1g -Dk=v -agentlib:jdwp=x -javaagent:y.jar -C z.jar --plugins-path p -c dir",
	} {
		args, err := parseFlumeArgs(strings.Fields(line), flags)
		if got := fmt.Sprint(args.values["name"], args.values["conf"], args.values["conf-file"], err); got != "[a1] [dir] [x.conf] <nil>" {
			t.Errorf("%s: got %s, expected the name a1, the directory dir and the file x.conf", line, got)
		}
	}
	for line, expected := range map[string]string{"--label a1": "no option --label", "--secret=word": "no option --secret", "-n": "-n requires a value (NAME)", "--con x": "no option --con"} {
		if _, err := parseFlumeArgs(strings.Fields(line), flags); err == nil || !strings.HasSuffix(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", line, err, expected)
		}
	}
}
