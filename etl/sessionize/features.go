package sessionize

// routeFeature is an observation about one visitor's requests for a route.
type routeFeature uint8

const (
	requested routeFeature = iota
	// displayed means that a request became a referrer.
	displayed
	// embedded means that a request looks as if a page made it by itself.
	embedded
	// clicked means that a request looks like a navigation within the site, by a browser that loads assets.
	clicked
	// clickedAndRendered is clicked, with subresources that name it as their referrer.
	clickedAndRendered
	// clickedWithoutLeaving is clicked, with later requests that still name its parent as their referrer.
	clickedWithoutLeaving
	// entered means that a request came from a search engine or another known source.
	entered
	// framed means that a request immediately followed its parent, which is more than a redirect.
	framed
	// independent means that a request was an entry, or did not immediately follow its parent.
	independent
	// isolated means that a browser with no full referrers requested no other page at the same moment.
	isolated
	routeFeatureCount
)

// listFeatures returns the features that the page with that index shows, one in each bit.
func (v *visitor) listFeatures(index int) (features uint16) {
	page, context := &v.pages[index], &v.contexts[index]
	isClicked := v.hasFullReferrer(&page.Request) && context.parent != noParent && (v.loadsAssets() || v.hasEmbeddedPages) && !v.followsParent(index, immediateMillis)
	isFramed := v.followsParent(index, loadMillis) && (!context.isReferrer || !v.pages[context.parent].isFragmentOf(page))
	for feature, isPresent := range [routeFeatureCount]bool{
		requested:             true,
		displayed:             context.isReferrer || page.Flags.hasAny(ConfirmedPage),
		embedded:              context.looksEmbedded,
		clicked:               isClicked,
		clickedAndRendered:    isClicked && context.isImmediateReferrer,
		clickedWithoutLeaving: isClicked && (v.contexts[context.parent].lastChildMillis > page.Millis || page.Flags.hasAny(MediaPath)),
		entered:               page.Flags.hasAny(KnownSourceReferrer),
		isolated:              v.loadsAssets() && !v.hasFullReferrers && v.countNeighbors(index, immediateMillis, page.hasOtherRoute) == 0,
		framed:                isFramed,
		independent:           !isFramed && (context.parent != noParent || !v.hasFullReferrer(&page.Request) || page.Referrer.Path == rootPath),
	} {
		if isPresent {
			features |= 1 << feature
		}
	}
	return features
}
