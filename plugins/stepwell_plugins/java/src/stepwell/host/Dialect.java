package stepwell.host;

import java.lang.reflect.Constructor;
import java.util.Map;

/** A kind of class that can be an element's script. Dialects are found through ServiceLoader. */
public interface Dialect {
    /** Returns null if the class is not of this kind. The options are those of the Python side's Script. */
    Program adapt(Class<?> type, Map<String, Object> options) throws Exception;

    static <T> T instantiate(Class<T> type) throws ReflectiveOperationException {
        try {
            Constructor<T> constructor = type.getDeclaredConstructor();
            constructor.setAccessible(true);
            return constructor.newInstance();
        } catch (NoSuchMethodException missing) {
            throw new stepwell.StepwellException(type.getName() + " needs a constructor without arguments");
        }
    }
}
