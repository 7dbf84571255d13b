package price

import (
	"slices"
	"strings"
	"time"
)

// makers sell their own models, so their list price stands in for a relay's.
var makers = []string{
	"anthropic", "openai", "google", "x-ai", "deepseek", "moonshotai", "zai", "zhipuai",
	"minimax", "mistral", "cohere", "perplexity", "meta",
}

// Lookup returns the list price at the given time of a model as Hermes names it.
// Provider and baseURL say who sells it, and may be empty.
//
// A name must equal one in the book once the affixes that relays add are gone;
// nothing matches by its beginning alone. On a local address only a model that
// cannot be running there is found. A free price comes only from its own seller.
func Lookup(model, provider, baseURL string, at time.Time) (Price, bool) {
	name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(model)), ".", "-")
	host := hostOf(baseURL)
	seller, name := route(name, sellerOf(provider, host))
	if seller == ownMachine {
		return Price{}, false
	}
	bare := name[strings.LastIndexByte(name, '/')+1:]
	reseller := seller != "" && !slices.Contains(makers, seller)
	relayed := seller == "aws" || reseller && bare != name
	if localHost(host) && !relayed && !hostedOnly(bare) {
		return Price{}, false
	}
	if price, ok := find(at, []string{seller}, name); ok {
		return price, true
	}
	if reseller && !hostedOnly(bare) {
		return Price{}, false // Each host of open weights asks its own price.
	}
	price, ok := findElsewhere(at, seller, name, bare)
	if !ok || price.Free() {
		return Price{}, false
	}
	return price, true
}

// route reads a seller out of the name itself, as in "openrouter/qwen/qwen3-32b",
// a Bedrock id, or "qwen/qwen3-32b:groq" on Hugging Face.
func route(name, seller string) (routedSeller, routedName string) {
	if prefix, rest, ok := strings.Cut(name, "/"); ok && (seller == "" || slices.Contains(makers, seller)) {
		if named := sellerOf(prefix, ""); named != "" && !slices.Contains(makers, named) {
			seller, name = named, rest
		}
	}
	switch bare := name[strings.LastIndexByte(name, '/')+1:]; {
	case seller == "aws", seller != ownMachine && bedrockID(bare):
		return "aws", bare // An ARN ends in the id.
	case seller == "huggingface":
		name, host, _ := strings.Cut(name, ":")
		return seller + "_" + host, name
	}
	return seller, name
}

// findElsewhere prices a model that its seller, if we know one, does not list under that name.
func findElsewhere(at time.Time, seller, name, bare string) (Price, bool) {
	if price, ok := find(at, []string{seller}, bare); ok {
		return price, true
	}
	vendor, _, hasVendor := strings.Cut(name, "/")
	if !hasVendor || hostedOnly(bare) || slices.Contains(makers, sellerOf(vendor, "")) {
		if price, ok := find(at, makers, withoutBedrockPrefix(bare)); ok {
			return price, true
		}
	}
	if hasVendor {
		return find(at, []string{"openrouter"}, name) // Other relays copy its names and prices.
	}
	return Price{}, false
}

// find tries the most exact spelling first, since a snapshot may have a price of its own.
func find(at time.Time, sellers []string, name string) (Price, bool) {
	for _, spelling := range spellings(name) {
		for _, seller := range sellers {
			if price, ok := listed(spelling, seller, at); ok {
				return price, true
			}
		}
	}
	return Price{}, false
}
