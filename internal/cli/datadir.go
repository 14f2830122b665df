package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/loam/loam/internal/atomicfile"
	"github.com/loam/loam/internal/backend"
	"github.com/loam/loam/internal/textfile"
)

// dataPath returns the path of a file in the folder where init keeps its data.
func (c *invocation) dataPath(name string) string {
	return filepath.Join(cmp.Or(c.env["TF_DATA_DIR"], ".terraform"), name)
}

// workspace returns the name of the selected workspace.
func (c *invocation) workspace() (string, error) {
	name, origin := c.env["TF_WORKSPACE"], "TF_WORKSPACE"
	if name == "" {
		origin = c.dataPath("environment")
		data, err := textfile.Read(origin)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		name = cmp.Or(strings.TrimSpace(string(data)), backend.DefaultWorkspace)
	}
	if err := backend.CheckWorkspaceName(name); err != nil {
		return "", failf("Invalid workspace name", "In %s: %s.", origin, err)
	}
	return name, nil
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func writeDataFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}
