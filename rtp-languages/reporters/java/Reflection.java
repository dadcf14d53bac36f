package rtp_hook;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Reaches the members of classes that were not there when the hook was compiled. */
final class Reflection {
    static Instrumentation instrumentation;

    private static final Map<List<Object>, Method> METHODS = new ConcurrentHashMap<>();

    /** The result of a method without parameters, out of its `Optional` if it has one. Null gives null. */
    static Object get(Object target, String name) throws ReflectiveOperationException {
        Object result = target == null ? null : method(target.getClass(), name, 0).invoke(target);
        return result instanceof Optional ? ((Optional<?>) result).orElse(null) : result;
    }

    static Object field(Object target, String name) throws ReflectiveOperationException {
        open(target.getClass());
        Field field = target.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(target);
    }

    static Method method(Class<?> type, String name, int parameters) throws ReflectiveOperationException {
        List<Object> key = Arrays.asList(type, name, parameters);
        Method known = METHODS.get(key);
        if (known != null) {
            return known;
        }
        List<Method> methods = new ArrayList<>(Arrays.asList(type.getDeclaredMethods()));
        methods.addAll(Arrays.asList(type.getMethods()));
        for (Method method : methods) {
            if (method.getName().equals(name) && method.getParameterCount() == parameters) {
                open(method.getDeclaringClass());
                method.setAccessible(true);
                METHODS.put(key, method);
                return method;
            }
        }
        throw new NoSuchMethodException(name);
    }

    /** Opens a package to the hook. The tests are in another module, and get no access that they did not have. */
    private static void open(Class<?> type) throws ReflectiveOperationException {
        for (Method redefine : Instrumentation.class.getMethods()) {
            // Java 8 has no modules.
            if (redefine.getName().equals("redefineModule")) {
                Method moduleOf = Class.class.getMethod("getModule");
                String name = type.getName().substring(0, Math.max(0, type.getName().lastIndexOf('.')));
                Object opens = Collections.singletonMap(name, Collections.singleton(moduleOf.invoke(Reflection.class)));
                Object noSet = Collections.emptySet(), noMap = Collections.emptyMap();
                redefine.invoke(instrumentation, moduleOf.invoke(type), noSet, noMap, opens, noSet, noMap);
            }
        }
    }
}
