// Terraform-provider-brine is Brine's provider for Terraform and OpenTofu, which start it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/brinemesh/brine/cmd/internal/provider"
)

func main() {
	options := providerserver.ServeOpts{Address: "registry.terraform.io/brinemesh/brine"}
	if err := providerserver.Serve(context.Background(), provider.New, options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
