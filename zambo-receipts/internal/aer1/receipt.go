package aer1

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

const noSignature = "who issued it: AER-1 has no signature, so anyone can make a record that passes"

// checkReceipt applies the core rules of sections 3 to 6. A hosted record is first mapped onto them.
func (r *Report) checkReceipt(o rawjson.Object, hosted bool) error {
	r.Kind, r.ID = "AER-1 receipt", o["id"].Text()
	if hosted {
		r.Kind = "Zambo record"
		if isWithheld(o) {
			return ErrWithheld
		}
	}
	if hosted || isLegacyProduction(o) {
		if err := r.mapHosted(o); err != nil {
			return err
		}
	} else if o["verification_status"].Text() != "verified" {
		return Malformed(`verification_status is not "verified"`)
	}
	if err := checkMembers(o); err != nil {
		return err
	}
	payload, err := checkPayload(o["canonical_bytes"], o["output_hash"])
	if err != nil {
		return err
	}
	r.Pass("output_hash is the SHA-256 of the payload")
	// A legacy payload may be any text. But a payload that seems to name a version must be readable, or a newer receipt
	// could escape its rules by passing for a legacy one.
	inner, err := rawjson.Parse(payload)
	if err != nil && bytes.HasPrefix(bytes.TrimSpace(payload), []byte("{")) &&
		bytes.Contains(payload, []byte(`"receipt_schema_version"`)) {
		return Malformed("the payload cannot be read: %v", err)
	}
	content := inner.Object()
	if err := cmp.Or(r.checkMetadata(o), r.checkInputs(o, content), r.checkBinding(o, content)); err != nil {
		return err
	}
	r.Payload = payload
	r.readOutput(o, content["output"])
	r.Skip(noSignature)
	return r.checkAnchor(o)
}

func checkMembers(o rawjson.Object) error {
	err := cmp.Or(uuid.check(o, "id"), nonEmpty.check(o, "receipt_schema_version"), timestamp.check(o, "created_at"),
		provenance.check(o, "provenance_class"), prefixedHash.check(o, "output_hash"))
	switch {
	case err != nil:
		return err
	case strings.Trim(o["id"].Text(), "0-") == "":
		return Malformed("id is the nil UUID")
	case !o["tool"].IsObject():
		return Malformed("tool is not an object")
	}
	if err := nonEmpty.check(o["tool"].Object(), "name", "version", "scope"); err != nil {
		return fmt.Errorf("tool.%w", err)
	}
	return nil
}

// checkPayload decodes the hashed bytes and compares them with their hash.
func checkPayload(encoded, hash rawjson.Value) ([]byte, error) {
	payload, exact, ok := decodeBase64(encoded)
	switch {
	case !ok || !exact:
		return nil, Malformed("canonical_bytes is not base64 in its one standard, padded spelling")
	case !utf8.Valid(payload):
		return nil, Malformed("the payload is not UTF-8")
	case hash.Text() != "sha256:"+Hash(payload):
		return nil, Differs("output_hash is not the SHA-256 of the payload")
	}
	return payload, nil
}

// MetadataHash returns the hash that binds a receipt's id, time, tool and class to its payload.
// The receipt must have all those members.
func MetadataHash(o rawjson.Object) string {
	tool := o["tool"].Object()
	block := fmt.Appendf(nil, `{"created_at":%s,"id":%s,"output_hash":%s,"provenance_class":%s,`+
		`"receipt_schema_version":%s,"tool":{"name":%s,"scope":%s,"version":%s}}`,
		o["created_at"], o["id"], o["output_hash"], o["provenance_class"],
		o["receipt_schema_version"], tool["name"], tool["scope"], tool["version"])
	return "sha256:" + Hash(rawjson.Value(block).Canonical())
}

func (r *Report) checkMetadata(o rawjson.Object) error {
	switch {
	case o["metadata_hash"].Exists():
		if err := prefixedHash.check(o, "metadata_hash"); err != nil {
			return err
		}
		if o["metadata_hash"].Text() != MetadataHash(o) {
			return Differs("metadata_hash differs: the id, time, tool, class or version was changed")
		}
		r.Pass("metadata_hash binds the id, time, tool and class")
	case needsMetadataHash(o["receipt_schema_version"].Text()):
		return Malformed("metadata_hash is missing, which version 0.4 and later require")
	default:
		r.Skip("the id, time, tool and class: there is no metadata_hash to bind them")
	}
	return nil
}

// needsMetadataHash reports whether a version is 0.4 or later. Versions are compared as dotted integers, so 0.10 is
// later. A version of any other form is not.
func needsMetadataHash(version string) bool {
	var parts []int
	for part := range strings.SplitSeq(version, ".") {
		number, err := strconv.Atoi(part)
		if errors.Is(err, strconv.ErrSyntax) {
			return false
		}
		parts = append(parts, number)
	}
	return slices.Compare(parts, []int{0, 4}) >= 0
}

func (r *Report) checkInputs(o, payload rawjson.Object) error {
	switch hash := o["input_hash"]; {
	case !hash.Exists():
	case !prefixedHash.accepts(hash.Text()):
		return prefixedHash.check(o, "input_hash")
	case payload["inputs"] == nil:
		r.Skip("input_hash: the payload does not hold the inputs")
	case hash.Text() != "sha256:"+Hash(payload["inputs"].Canonical()):
		return Differs("input_hash is not the SHA-256 of the payload's inputs")
	default:
		r.Pass("input_hash is the SHA-256 of the payload's inputs")
	}
	return nil
}

func isLegacy(version rawjson.Value) bool { return version.Text() == "0.2" || version.Text() == "0.3" }

// checkBinding compares the receipt's version and provenance class with their hashed copies in the payload.
func (r *Report) checkBinding(o, payload rawjson.Object) error {
	version, class := payload["receipt_schema_version"], payload["issuer_claims"].Get("provenance_class")
	switch {
	case isLegacy(version) || !version.Exists() && isLegacy(o["receipt_schema_version"]):
		r.Note("legacy receipt: before version 0.4 the payload does not bind the provenance class")
	case !version.Exists() || !class.Exists():
		return Malformed("the payload is not a JSON object with receipt_schema_version and " +
			"issuer_claims.provenance_class")
	case version.Text() != o["receipt_schema_version"].Text():
		return Differs("receipt_schema_version differs from the one in the payload")
	case class.Text() != o["provenance_class"].Text():
		return Differs("provenance_class differs from the one in the payload")
	default:
		r.Pass("the version and provenance class are those in the payload")
	}
	return nil
}

// checkAnchor applies the conformance kit's rules for an anchor. It asks no server, so it counts a log as unresolvable
// only if its host is under .invalid.
func (r *Report) checkAnchor(o rawjson.Object) error {
	anchor := o["anchor"].Object()
	if anchor["log"] == nil && anchor["leaf_hash"] == nil && anchor["anchored_at"] == nil && anchor["proof"] == nil {
		r.Anchor = "absent"
		if len(anchor) > 0 {
			r.Skip("the anchor, which is not in the AER-1 form")
		}
		return nil
	}
	log, err := url.Parse(anchor["log"].Text())
	if err == nil && strings.HasSuffix(strings.ToLower(log.Hostname()), ".invalid") {
		r.Anchor = "rejected: unresolvable record"
		r.Note("the receipt is intact, but its anchor cannot be resolved and proves nothing")
		r.Skip("the anchor: its log cannot be resolved")
		return nil
	}
	r.Anchor = "verification failed"
	const prefix = "the receipt is intact, but its anchor is not: "
	switch err := cmp.Or(nonEmpty.check(anchor, "log"), timestamp.check(anchor, "anchored_at")); {
	case err != nil:
		return Differs(prefix+"%v", err)
	case anchor["leaf_hash"].Text() != o["output_hash"].Text():
		return Differs(prefix + "leaf_hash is not the output_hash")
	case !anchor["proof"].IsObject() || len(anchor) != 4:
		return Differs(prefix + "it must hold exactly log, leaf_hash, anchored_at and a proof object")
	case !isUUID4(r.ID):
		return Differs(prefix + "an anchored receipt needs a version 4 UUID")
	}
	r.Anchor = "verified"
	r.Pass("the anchor is well formed and names this output_hash")
	r.Skip("the anchor's proof: its log was not asked")
	return nil
}
