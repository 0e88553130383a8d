package com.sos.commons.util.common;

/** The name before JS7 2.8, when DisplayMode lived here. */
public class SOSArgumentHelper {
    public enum DisplayMode {
        NONE, MASKED, UNMASKED, UNKNOWN;

        public String getValue() {
            return current(this).getValue();
        }
    }

    public static String getDisplayValue(Object value, DisplayMode mode) {
        return com.sos.commons.util.arguments.base.SOSArgumentHelper.getDisplayValue(value, current(mode));
    }

    static com.sos.commons.util.arguments.base.SOSArgument.DisplayMode current(DisplayMode mode) {
        return com.sos.commons.util.arguments.base.SOSArgument.DisplayMode.valueOf(mode.name());
    }
}
