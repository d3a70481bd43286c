package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/tools/sandbox/programs"
	"github.com/berth/berth/tools/sandbox/simnode"
)

const (
	pollInterval = 50 * time.Millisecond
	// startTimeout is far above the usual few seconds, for machines that are busy with tests.
	startTimeout = 5 * time.Minute
)

// Server is a sandbox that this process runs. Its methods are not for concurrent use.
type Server struct {
	dir       Dir
	lock      *os.File
	paths     map[string]string
	arguments map[string][]string
	processes map[string]*process
	client    kubernetes.Interface
	traffic   *traffic // nil outside the namespace
	nodes     sync.WaitGroup

	// alive ends when the sandbox is stopped, or with the cause when a part of it dies.
	alive context.Context
	end   context.CancelCauseFunc
}

// Start runs a new sandbox in dir and returns once it is ready. It says on
// progress which programs it has to install. ctx bounds the start only.
func Start(ctx context.Context, dir Dir, progress io.Writer) (*Server, error) {
	return start(ctx, dir, nil, progress)
}

func start(ctx context.Context, dir Dir, t *traffic, progress io.Writer) (*Server, error) {
	needed := components
	if t != nil {
		needed = trafficPrograms
	}
	paths, err := findPrograms(ctx, progress, needed...)
	if err != nil {
		return nil, err
	}
	if err := dir.claim(); err != nil {
		return nil, err
	}
	s := &Server{dir: dir, paths: paths, traffic: t, processes: map[string]*process{}}
	if s.lock, err = dir.lock(); err != nil {
		return nil, err
	}
	s.alive, s.end = context.WithCancelCause(context.Background())
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func findPrograms(ctx context.Context, progress io.Writer, names ...string) (map[string]string, error) {
	if err := checkSystem(); err != nil {
		return nil, err
	}
	finder, err := programs.NewFinder(progress)
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, name := range names {
		if paths[name], err = finder.Find(ctx, name); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (s *Server) start(ctx context.Context) error {
	if err := s.configure(); err != nil {
		return err
	}
	if err := s.launch(etcd); err != nil {
		return err
	}
	if err := s.startAPIServer(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.launch(controllerManager), s.launch(scheduler), s.startNodes()); err != nil {
		return err
	}
	if err := s.await(ctx, "the controllers and the nodes", func(ctx context.Context) error {
		_, accountErr := s.client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		_, nodeErr := s.client.CoreV1().Nodes().Get(ctx, "node-3", metav1.GetOptions{})
		return errors.Join(accountErr, nodeErr)
	}); err != nil {
		return err
	}
	if s.traffic != nil {
		if err := s.startTraffic(ctx); err != nil {
			return err
		}
	}
	admin, err := s.dir.User(adminUser)
	if err != nil {
		return err
	}
	return WriteKubeconfig(s.dir.Kubeconfig(), admin)
}

func (s *Server) configure() error {
	d := s.dir
	if err := errors.Join(d.clear(), os.Mkdir(d.path(configFolder), 0o700), os.Mkdir(d.path(logFolder), 0o700)); err != nil {
		return err
	}
	if err := errors.Join(d.writeCredentials(), d.writeAuditPolicy()); err != nil {
		return err
	}
	ports, err := reservePorts(s.alive)
	if err != nil {
		return err
	}
	if s.traffic != nil {
		ports = s.traffic.ports()
	}
	s.arguments = d.arguments(ports, s.traffic != nil)
	if s.traffic == nil {
		flag, err := s.guardEgress()
		if err != nil {
			return err
		}
		s.arguments[apiServer] = append(s.arguments[apiServer], flag)
	}
	system, err := d.userAt("https://"+loopback+":"+ports.api, systemUser)
	if err != nil {
		return err
	}
	if s.client, err = kubernetes.NewForConfig(system); err != nil {
		return err
	}
	return WriteKubeconfig(d.systemKubeconfig(), system)
}

func (s *Server) launch(name string, env ...string) error {
	p, err := startProcess(s.paths[name], s.arguments[name], env, s.dir.path(logFolder, name+".log"), s.end)
	if err == nil {
		s.processes[name] = p
	}
	return err
}

func (s *Server) startAPIServer(ctx context.Context) error {
	if err := s.launch(apiServer); err != nil {
		return err
	}
	return s.await(ctx, "the API server", func(ctx context.Context) error {
		return s.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (s *Server) startNodes() error {
	serving, err := s.dir.nodeTLS()
	if err != nil {
		return err
	}
	log, err := os.Create(s.dir.path(logFolder, "nodes.log"))
	if err != nil {
		return err
	}
	s.nodes.Go(func() {
		defer log.Close()
		options := simnode.Options{LogTLS: serving, Log: slog.New(slog.NewTextHandler(log, nil)), Reachable: s.traffic != nil}
		if err := simnode.Run(s.alive, s.client, options); err != nil {
			s.end(fmt.Errorf("simulate the nodes: %w", err))
		}
	})
	return nil
}

// await repeats check until it passes, and gives up as soon as a part of the sandbox dies.
func (s *Server) await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 2*pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, context.Cause(s.alive)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("gave up waiting for %s: %w; the logs are in %s", what, last, s.dir.path(logFolder))
	}
	return err
}

// RestartAPIServer kills the API server, and returns when a new one is ready at the same address.
func (s *Server) RestartAPIServer(ctx context.Context) error {
	s.kill(apiServer)
	return s.startAPIServer(ctx)
}

// Wait returns nil when ctx ends. It returns the cause if a part of the sandbox
// dies first, or its folder is deleted, after which nothing could find it to stop it.
func (s *Server) Wait(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.alive.Done():
			return context.Cause(s.alive)
		case <-time.After(time.Second):
			if _, err := os.Stat(s.dir.path(lockFile)); err != nil {
				return err
			}
		}
	}
}

// Stop ends the sandbox's processes. Its folder stays.
func (s *Server) Stop() {
	s.end(nil)
	s.nodes.Wait()
	for name := range s.processes {
		s.kill(name)
	}
	_ = s.lock.Close()
}

func (s *Server) kill(name string) {
	if p := s.processes[name]; p != nil {
		p.kill()
		delete(s.processes, name)
	}
}
