package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	kit "hermes-tools/cost-sentinel/internal/testkit"
)

func TestScripts(t *testing.T) {
	binary := newHome(t).Command().Path
	testscript.Run(t, testscript.Params{Dir: "testdata/scripts", Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
		env.Setenv("HERMES_HOME", filepath.Join(env.WorkDir, "home"))
		env.Setenv("HERMES_TIMEZONE", kit.NoonZone)
		return nil
	}})
}
