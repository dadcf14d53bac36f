package rtp_hook;

import java.lang.reflect.InvocationTargetException;

/** One call of a routed method, whose own body has not run yet. */
final class Call {
    final Class<?> type;
    final String method;
    final Object target;
    final Object[] arguments;

    Call(Class<?> type, String method, Object target, Object[] arguments) {
        this.type = type;
        this.method = method;
        this.target = target;
        this.arguments = arguments;
    }

    /** Runs the body. */
    Object proceed() throws Throwable {
        try {
            return Reflection.method(type, method + Patcher.SUFFIX, arguments.length).invoke(target, arguments);
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
    }

    interface Step {
        void run() throws Exception;
    }

    /** Takes a step of rtp's own, and returns whether it worked. One that does not fit must leave the plain run. */
    static boolean attempt(Step step) {
        try {
            step.run();
            return true;
        } catch (Exception | LinkageError doesNotFit) {
            return false;
        }
    }
}
