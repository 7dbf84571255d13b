// Stands in for @hermes/plugin-sdk, with the one name that the pane uses. Any other import fails the build.
export const host = {
  onEvent(type, listener) {
    addEventListener(type, listener)
    return () => removeEventListener(type, listener)
  }
}
