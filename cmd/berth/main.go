// Command berth takes a short description of an application and makes it run on Kubernetes.
package main

import (
	"os"

	"github.com/berth/berth/internal/cli"
	_ "github.com/berth/berth/internal/earlylog" // for a quiet start
	_ "github.com/berth/berth/internal/headroom" // for a quick start
)

func main() { os.Exit(cli.Main()) }
