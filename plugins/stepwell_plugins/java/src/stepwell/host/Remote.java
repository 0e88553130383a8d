package stepwell.host;

/** Stands for an object of the API, which lives in Python until its step ends. */
public abstract class Remote {
    final long handle;

    protected Remote(long handle) {
        this.handle = handle;
    }
}
