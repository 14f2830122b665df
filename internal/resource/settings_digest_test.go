package resource

import (
	"bytes"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/schema"
)

func TestSettingsThatMayHoldACredential(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"url", "https://admin:hunter2@example.com/", true},
		{"dsn", "root:hunter2@tcp(db:3306)/app", true},
		{"connection", "Server=db;Password=hunter2", true},
		{"url", "https://example.com/?sig=hunter2", true},
		{"command", "login --client-secret hunter2", true},
		{"X-Custom", "Bearer hunter2", true},
		{"Authorization", "hunter2", true},
		{"X-Api-Key", "hunter2", true},
		{"PGPASSWORD", "hunter2", true},
		{"secret_id", "hunter2", true},
		{"license_key", "hunter2", true},
		{"region", "eu-west-1", false},
		{"secretsmanager", "http://127.0.0.1:4566", false},
		{"token_url", "https://example.com/oauth/token", false},
		{"role_arn", "arn:aws:iam::123456789012:role/deploy", false},
		{"impersonate_service_account", "deploy@project.iam.gserviceaccount.com", false},
		{"Team", "monkey", false},
	} {
		entry := map[string]cty.Value{c.name: cty.StringVal(c.text)}
		for _, settings := range []cty.Value{cty.ObjectVal(entry), cty.ObjectVal(map[string]cty.Value{"headers": cty.MapVal(entry)})} {
			if got := mayHoldCredential(settings); got != c.want {
				t.Errorf("mayHoldCredential(%#v) = %t", settings, got)
			}
		}
	}
}

func TestSensitiveSettingsThatAreNoCredentialsGiveNoDigest(t *testing.T) {
	secret := func(ty cty.Type) *schema.Attribute {
		return &schema.Attribute{Type: ty, Optional: true, Sensitive: true}
	}
	settings := schema.NewResource(0, &schema.Block{Attributes: map[string]*schema.Attribute{
		"connection_string": secret(cty.String), "tenant": secret(cty.Number), "hosts": secret(cty.List(cty.String)),
		"token": secret(cty.String), "license_key": secret(cty.String), "headers": secret(cty.Map(cty.String)),
	}})
	digestWith := func(name string, v cty.Value) []byte {
		arguments := map[string]cty.Value{}
		for other, ty := range settings.Type.AttributeTypes() {
			arguments[other] = cty.NullVal(ty)
		}
		arguments[name] = v
		marked := cty.ObjectVal(arguments)
		return providerDigest(addr.ImpliedProvider("x"), "1.0.0", &eval.ProviderConfig{Value: Plain(marked), Marked: marked, Schema: settings})
	}
	withNone, text := digestWith("token", cty.NullVal(cty.String)), cty.StringVal("one")
	if withNone == nil {
		t.Fatal("an empty block has no digest")
	}
	for _, c := range []struct {
		name  string
		value cty.Value
		want  []byte
	}{
		{"token", text, withNone},
		{"license_key", text, withNone},
		{"headers", cty.MapVal(map[string]cty.Value{"Authorization": text}), withNone},
		{"headers", cty.MapVal(map[string]cty.Value{"Authorization": text, "X-Tenant": text}), nil},
		{"connection_string", text, nil},
		{"tenant", cty.NumberIntVal(7), nil},
		{"hosts", cty.ListVal([]cty.Value{text}), nil},
		{"token", cty.UnknownVal(cty.String), nil},
	} {
		for _, v := range []cty.Value{c.value, c.value.Mark(mark.Sensitive)} {
			if got := digestWith(c.name, v); !bytes.Equal(got, c.want) {
				t.Errorf("with %s = %#v the digest is %x, want %x", c.name, v, got, c.want)
			}
		}
	}
}
