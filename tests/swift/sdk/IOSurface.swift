// Stands in for Apple's module.
public final class IOSurfaceRef {}
