package shell

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
)

// maxAllowed is how many paths and hosts one command may ask for, so that the user can read the question.
const maxAllowed = 8

func (s *Shell) sandboxRequest(args bashArgs) (*tool.SandboxRequest, error) {
	if len(args.Allow) > maxAllowed {
		return nil, fmt.Errorf("allow takes at most %d entries: name a folder that holds several", maxAllowed)
	}
	request := &tool.SandboxRequest{Unconfined: args.Unconfined, Reason: args.Reason}
	for _, entry := range args.Allow {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		need, err := s.opening(entry)
		if err != nil {
			return nil, fmt.Errorf("allow: %w", err)
		}
		request.Open = append(request.Open, need)
	}
	return request, nil
}

// opening reads an entry of allow.
func (s *Shell) opening(entry string) (permission.Need, error) {
	action, resource, _ := strings.Cut(strings.TrimSpace(entry), " ")
	resource = strings.TrimSpace(resource)
	class := permission.Read
	switch strings.ToLower(action) {
	case "network":
		return connection(resource)
	case "edit", "write":
		class = permission.Edit
	case "read":
	default:
		resource = ""
	}
	if resource == "" {
		return permission.Need{}, fmt.Errorf(`%.100q is none of "read PATH", "edit PATH" and "network HOST:PORT". It is only for what a sandbox has stopped`, entry)
	}
	path, err := s.workspace.Resolve(resource)
	if err != nil {
		return permission.Need{}, err
	}
	need := permission.Opening(class, path.Real)
	if strings.HasSuffix(resource, "/") {
		need = need.AsFolder()
	}
	return need, nil
}

func connection(address string) (permission.Need, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = address, "443"
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || !permission.IsHost(host) {
		return permission.Need{}, fmt.Errorf("%.100q is not one HOST:PORT", address)
	}
	return permission.Connection(host, int(number)), nil
}
