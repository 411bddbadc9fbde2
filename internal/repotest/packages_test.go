package repotest

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
)

const (
	module = "github.com/cloudretry/cloudretry"
	root   = "../.."
)

// A listed is a package as "go list" describes it.
type listed struct {
	ImportPath string
	Imports    []string
	Export     string // the file that holds its compiled API
}

// list runs "go list" in the root module.
func list(t *testing.T, args ...string) (packages []listed) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-json=ImportPath,Imports,Export"}, args...)...)
	cmd.Dir, cmd.Stderr = root, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var p listed
		if err := d.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

// short returns the path of one of our packages within the module, and any other
// path as it is.
func short(path string) string { return strings.TrimPrefix(path, module+"/") }

func isStandard(path string) bool {
	host, _, _ := strings.Cut(path, "/")
	return !strings.Contains(host, ".")
}
