package service

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	// patience is how long a service may take to start or stop.
	patience = 90 * time.Second
	// maxConfigText is Windows's limit on a service's settings, in bytes.
	maxConfigText = 8 << 10
)

// manager is the service control manager.
type manager struct{}

func serviceManager() initSystem { return manager{} }

func (manager) all() ([]string, error) {
	m, err := mgr.Connect()
	if err != nil {
		return nil, err
	}
	defer m.Disconnect() //nolint:errcheck // nothing was written
	names, err := m.ListServices()
	slices.Sort(names)
	return names, err
}

// consult answers a question about a service, and says no to any about one that is not there.
func consult(name string, question func(*mgr.Service) (bool, error)) (bool, error) {
	m, err := mgr.Connect()
	if err != nil {
		return false, err
	}
	defer m.Disconnect() //nolint:errcheck // each call has taken effect already
	s, err := m.OpenService(name)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer s.Close()
	return question(s)
}

func alter(name string, do func(*mgr.Service) error) error {
	found, err := consult(name, func(s *mgr.Service) (bool, error) { return true, do(s) })
	if err == nil && !found {
		return fmt.Errorf("there is no service named %s", name)
	}
	return err
}

func (manager) available(name string) (bool, error) {
	return consult(name, func(*mgr.Service) (bool, error) { return true, nil })
}

func (manager) enabled(name string) (bool, error) {
	return consult(name, func(s *mgr.Service) (bool, error) {
		var config struct { // s.Config asks for more, which not every system has
			windows.QUERY_SERVICE_CONFIG
			_ [maxConfigText]byte
		}
		err := windows.QueryServiceConfig(s.Handle, &config.QUERY_SERVICE_CONFIG, maxConfigText, new(uint32))
		return config.StartType == mgr.StartAutomatic, err
	})
}

func (manager) running(name string) (bool, error) {
	return consult(name, func(s *mgr.Service) (bool, error) {
		status, err := s.Query()
		return status.State == svc.Running, err
	})
}

func (manager) control(verb, name string, _ options) error {
	return alter(name, func(s *mgr.Service) error {
		if verb != "start" {
			if _, err := s.Control(svc.Stop); err != nil && !errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) {
				return err
			}
			if err := await(s, svc.Stopped); err != nil || verb == "stop" {
				return err
			}
		}
		if err := s.Start(); err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
			return err
		}
		return await(s, svc.Running)
	})
}

func await(s *mgr.Service, wanted svc.State) error {
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		if status, err := s.Query(); err != nil || status.State == wanted {
			return err
		}
	}
	return fmt.Errorf("the service %s has not changed its state after %v: see the event log", s.Name, patience)
}

func (manager) setEnabled(name string, on bool, _ options) error {
	start := uint32(mgr.StartDisabled)
	if on {
		start = mgr.StartAutomatic
	}
	return alter(name, func(s *mgr.Service) error {
		return windows.ChangeServiceConfig(s.Handle, windows.SERVICE_NO_CHANGE, start, windows.SERVICE_NO_CHANGE, nil, nil, nil, nil, nil, nil, nil)
	})
}
