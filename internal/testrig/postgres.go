//go:build unix

package testrig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Postgres starts an empty PostgreSQL. The first variable of Env is PG_CONN_STR, for the superuser "admin",
// whose password is "secret".
func (r Rig) Postgres(ctx context.Context) (*Service, error) {
	return r.service(ctx, func(s *Service) error {
		ports, err := freePorts(1)
		if err != nil {
			return err
		}
		port := ports[0]
		s.Env = []string{"PG_CONN_STR=postgres://admin:secret@127.0.0.1:" + port + "/postgres?sslmode=disable"}
		command, err := s.postgresCommands()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(s.dir, "password"), []byte("secret"), 0o644); err != nil {
			return err
		}
		initdb := command("initdb", "-D", "data", "-U", "admin", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8")
		if output, err := initdb.CombinedOutput(); err != nil {
			return fmt.Errorf("initdb: %w\n%s", err, output)
		}
		server := command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=off", "-c", "max_connections=200")
		// Killed, it would leave its children and its shared memory.
		server.Cancel = func() error { return server.Process.Signal(syscall.SIGQUIT) }
		if err := s.watch("postgres", server); err != nil {
			return err
		}
		for deadline := time.Now().Add(patience); command("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "admin", "-d", "postgres").Run() != nil; {
			if s.ctx.Err() != nil || time.Now().After(deadline) {
				return fmt.Errorf("PostgreSQL has not started: %v", context.Cause(s.ctx))
			}
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	})
}

// postgresCommands returns a maker of commands. PostgreSQL refuses to run as root, so root runs it as nobody,
// and from a copy, as the rig may be in root's home.
func (s *Service) postgresCommands() (func(program string, args ...string) *exec.Cmd, error) {
	const nobody = 65534
	prefix := filepath.Join(string(s.rig), "postgres")
	var user *syscall.Credential
	if os.Geteuid() == 0 {
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		const linkOrCopy = `cp -al "$0/bin" "$0/lib" "$0/share" "$1" || cp -a --remove-destination "$0/bin" "$0/lib" "$0/share" "$1"`
		if output, err := exec.CommandContext(s.ctx, "sh", "-c", linkOrCopy, prefix, s.dir).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("copying PostgreSQL: %w\n%s", err, output)
		}
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return nil, err
		}
		prefix = s.dir
	}
	return func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(s.ctx, filepath.Join(prefix, "bin", program), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"HOME=" + s.dir}, &syscall.SysProcAttr{Credential: user}
		return cmd
	}, nil
}
