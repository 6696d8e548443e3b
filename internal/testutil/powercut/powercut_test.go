package powercut

import (
	"os"
	"testing"

	"weir/internal/durable"
	"weir/internal/testutil/must"
)

func TestImageMatchesCrashKind(t *testing.T) {
	root := Image{"log": []byte("old "), "moved": []byte("m"), "dir/": nil}.Restore(t)
	disk := New(t).Watch(t, root, func(durable.Op, string, func(Crash) Image) error { return nil })
	must.Succeed(t, os.WriteFile(root+"/log", []byte("old more"), 0o600))
	must.Succeed(t, os.WriteFile(root+"/dir/named", []byte("data"), 0o600))
	must.Succeed(t, durable.Sync(root+"/dir"))
	must.Succeed(t, os.WriteFile(root+"/nameless", []byte("data"), 0o600))
	must.Succeed(t, durable.Sync(root+"/nameless"))
	must.Succeed(t, durable.Rename(root+"/moved", root+"/there"))
	for crash, expected := range map[Crash]Image{
		PowerCut:     {"log": []byte("old "), "dir/": nil, "dir/named": nil, "moved": []byte("m")},
		TornPowerCut: {"log": []byte("old mo\x00\x00"), "dir/": nil, "dir/named": []byte("da\x00\x00"), "nameless": []byte("data"), "there": []byte("m")},
		Kill:         {"log": []byte("old more"), "dir/": nil, "dir/named": []byte("data"), "nameless": []byte("data"), "there": []byte("m")},
	} {
		if got := disk.CaptureImage(crash); !got.Equal(expected) {
			t.Errorf("%s: got %q, expected %q", crash, got, expected)
		}
	}
}
